"""Retrieves passages from files, summaries, memories and records, and rechecks access to them."""
