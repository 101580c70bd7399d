"""Extracts personal memories from what a user says."""
