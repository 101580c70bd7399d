"""Grants on files and folders, and the visibility rule that applies them to retrieval."""
