"""Decides which files can be imported. The CLI, uploads and connectors share these rules."""
