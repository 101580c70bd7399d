"""Parsers for HTML and for the formats that contain it."""
