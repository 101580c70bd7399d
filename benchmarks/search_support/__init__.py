"""Shared helpers for the search benchmarks."""
