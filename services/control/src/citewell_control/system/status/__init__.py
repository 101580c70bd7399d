"""The status and background jobs of all four services."""
