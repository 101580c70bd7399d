"""Agents, their versions and their access rules."""
