"""Control's hooks for the operator's commands."""
