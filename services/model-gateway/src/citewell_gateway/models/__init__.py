"""The ORM classes of the Model Gateway service. Importing this package completes `Table.metadata`."""

from citewell_gateway.models import accounts, catalog, instances, local_models, usage

__all__ = ["accounts", "catalog", "instances", "local_models", "usage"]
