"""The declaration of a service's components, which each service's `app.py` fills in."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import MetaData
from sqlalchemy.orm import InstrumentedAttribute

from citewell_common.context import AppContext
from citewell_common.db.tables import CommonTable
from citewell_common.http.endpoint import PublicApi
from citewell_common.http.router import Router
from citewell_common.jobs.router import JobRouter
from citewell_common.maintenance.hooks import MaintenanceHooks
from citewell_common.retention import routes as retention_routes
from citewell_common.retention import tasks as retention_tasks
from citewell_common.retention.hooks import RetentionHooks
from citewell_common.settings import ServiceSettings
from citewell_common.status import routes as status_routes
from citewell_contracts.operations import ServiceName


@dataclass(frozen=True, kw_only=True)
class ServiceDefinition:
    """The `load_*` fields are functions, so that each process imports only the modules that it runs."""

    name: ServiceName
    metadata: MetaData
    # Columns encrypted with `AppContext.cipher`. Key rotation re-encrypts exactly these.
    encrypted_columns: Sequence[InstrumentedAttribute[Any]]
    load_routers: Callable[[], Sequence[Router]]
    load_job_routers: Callable[[], Sequence[JobRouter]]
    load_retention_hooks: Callable[[], Sequence[RetentionHooks]]
    load_maintenance_hooks: Callable[[], MaintenanceHooks]
    # Only Control serves the public API.
    load_public_api: Callable[[], PublicApi] | None = None

    @property
    def package(self) -> str:
        return f"citewell_{self.name}"

    @property
    def all_metadata(self) -> list[MetaData]:
        """The tables that every service has, and this service's own."""
        return [CommonTable.metadata, self.metadata]

    def build_router(self) -> Router:
        combined = Router()
        for router in (retention_routes.router, status_routes.router, *self.load_routers()):
            combined.include_router(router)
        return combined

    def build_job_router(self) -> JobRouter:
        combined = JobRouter()
        for router in (retention_tasks.router, *self.load_job_routers()):
            combined.include_router(router)
        return combined

    def build_retention_hooks(self) -> RetentionHooks:
        combined = RetentionHooks()
        for hooks in self.load_retention_hooks():
            combined.include_hooks(hooks)
        return combined

    @asynccontextmanager
    async def open_app_context(self, settings: ServiceSettings) -> AsyncIterator[AppContext]:
        async with AppContext.open_context(self.name, settings) as app:
            app.register_dependency(self.build_retention_hooks())
            yield app
