"""The Knowledge service: knowledge bases, files, search indexes and search."""
