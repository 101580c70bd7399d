"""The ORM classes of the Runtime service. Importing this package completes `Table.metadata`."""

from citewell_runtime.models import agents, conversations, resolvers

__all__ = ["agents", "conversations", "resolvers"]
