"""Receives originals over HTTP: as a form, as pasted text, or as a resumable upload."""
