"""Revokes API keys, and disables the access that was set up with a leaked one."""
