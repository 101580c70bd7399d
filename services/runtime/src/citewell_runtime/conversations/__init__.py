"""Conversations and their turns, with compaction, summaries and redaction."""
