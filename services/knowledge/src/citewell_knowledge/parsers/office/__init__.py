"""Parsers for word processor files and presentations, based on the Docling backends that need no model."""
