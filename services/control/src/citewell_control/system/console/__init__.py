"""Serves the web console and the chat widget. Both use only the public API."""
