"""The ORM classes of the Knowledge service. Importing this package completes `Table.metadata`."""

from citewell_knowledge.models import (
    analytics,
    business_indexes,
    connectors,
    files,
    garbage_collection,
    grants,
    index,
    knowledge_bases,
    memories,
    quotas,
    storage,
    summaries,
    uploads,
    webhooks,
)

__all__ = [
    "analytics",
    "business_indexes",
    "connectors",
    "files",
    "garbage_collection",
    "grants",
    "index",
    "knowledge_bases",
    "memories",
    "quotas",
    "storage",
    "summaries",
    "uploads",
    "webhooks",
]
