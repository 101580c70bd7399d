"""The Model Gateway's hooks for the operator's commands."""
