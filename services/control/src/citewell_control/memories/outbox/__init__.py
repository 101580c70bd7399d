"""Delivers memory changes to Knowledge, and deletions also to Runtime, at least once."""
