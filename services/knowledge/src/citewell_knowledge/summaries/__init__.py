"""Conversation summaries, stored as files in one corpus per conversation."""
