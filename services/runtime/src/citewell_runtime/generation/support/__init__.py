"""Checks that the numbers, dates and names of a cited sentence occur in the passages that it cites."""
