"""Structured logging and the context variables that correlate a request across services."""
