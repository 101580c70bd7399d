"""Exports a knowledge base to an archive, and imports it into any installation through the public API."""
