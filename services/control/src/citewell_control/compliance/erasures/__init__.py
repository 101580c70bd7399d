"""Erasure of a person's data in every service."""
