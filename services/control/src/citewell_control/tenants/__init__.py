"""Tenants, their workspaces and projects, and their first administrator."""
