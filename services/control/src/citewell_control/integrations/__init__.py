"""Endpoints that implement third-party protocols."""
