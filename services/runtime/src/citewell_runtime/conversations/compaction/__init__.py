"""Compaction: replaces the older turns of a conversation with deduplicated, searchable summaries."""
