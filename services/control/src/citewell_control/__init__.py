"""The Control service: serves the public API, authenticates callers and forwards requests to other services."""
