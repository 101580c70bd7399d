"""Indexes references to records in external systems, to find the candidates to send to a resolver."""
