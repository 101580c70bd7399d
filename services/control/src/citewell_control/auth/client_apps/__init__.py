"""Embedding applications: client applications that authenticate their own users with signed tokens."""
