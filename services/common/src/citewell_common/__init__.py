"""Plumbing that all four services share."""
