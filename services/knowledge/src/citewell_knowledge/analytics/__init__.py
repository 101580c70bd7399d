"""Logs searches and answer ratings, and reports on them per knowledge base."""
