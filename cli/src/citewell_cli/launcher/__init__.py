"""Runs PostgreSQL, Valkey, the four services and their workers as children of one process."""
