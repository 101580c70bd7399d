"""Parsers that convert files to blocks of text with locators. Services run them through `sandbox`."""
