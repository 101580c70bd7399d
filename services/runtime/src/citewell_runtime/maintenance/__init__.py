"""The hooks that Runtime contributes to the operator's commands."""
