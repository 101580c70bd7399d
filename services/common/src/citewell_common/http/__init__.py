"""Serves declared operations over HTTP."""
