"""Backup, restore and key management for an installation: a home directory or a deployment."""
