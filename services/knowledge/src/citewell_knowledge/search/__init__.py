"""Searches knowledge bases: authorization, signed evidence and duplicate detection."""
