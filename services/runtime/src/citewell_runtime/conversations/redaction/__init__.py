"""Redaction: deletes the text of answers and summaries that were derived from a deleted memory."""
