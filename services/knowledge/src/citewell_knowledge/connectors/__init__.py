"""Connectors, which synchronize knowledge bases with source systems."""
