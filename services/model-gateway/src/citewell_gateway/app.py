"""The components of the Model Gateway service. Loaders import lazily, so each process loads only what it runs."""

from citewell_common.definition import ServiceDefinition
from citewell_common.http.router import Router
from citewell_common.jobs.router import JobRouter
from citewell_common.maintenance.hooks import MaintenanceHooks
from citewell_common.retention.hooks import RetentionHooks
from citewell_contracts.operations import ServiceName
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.models.table import Table


def _load_routers() -> list[Router]:
    from citewell_gateway.accounts import routes as accounts
    from citewell_gateway.catalog import routes as catalog
    from citewell_gateway.inference import routes as inference
    from citewell_gateway.instances import routes as instances
    from citewell_gateway.local_models import routes as local_models
    from citewell_gateway.reports import routes as reports
    from citewell_gateway.usage import routes as usage

    return [
        accounts.router,
        catalog.router,
        inference.router,
        instances.router,
        local_models.router,
        reports.router,
        usage.router,
    ]


def _load_job_routers() -> list[JobRouter]:
    from citewell_gateway.catalog import tasks as catalog

    return [catalog.router]


def _load_retention_hooks() -> list[RetentionHooks]:
    """Return the hooks in execution order."""
    from citewell_gateway.usage import retention as usage

    return [usage.hooks]


def _load_maintenance_hooks() -> MaintenanceHooks:
    from citewell_gateway.maintenance.hooks import MAINTENANCE_HOOKS

    return MAINTENANCE_HOOKS


SERVICE = ServiceDefinition(
    name=ServiceName.GATEWAY,
    metadata=Table.metadata,
    encrypted_columns=[ProviderAccount.sealed_key],
    load_routers=_load_routers,
    load_job_routers=_load_job_routers,
    load_retention_hooks=_load_retention_hooks,
    load_maintenance_hooks=_load_maintenance_hooks,
)
