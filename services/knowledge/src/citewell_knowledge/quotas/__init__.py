"""The storage quotas of tenants."""
