"""Sync keys, and the signed requests with which business systems update a business index."""
