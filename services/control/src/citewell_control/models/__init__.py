"""The ORM classes of the Control service. Importing this package completes `Table.metadata`."""

from citewell_control.models import audit, compliance, credentials, memories, tenants, users

__all__ = ["audit", "compliance", "credentials", "memories", "tenants", "users"]
