"""The components of the Control service. Loaders import lazily, so each process loads only what it runs."""

from citewell_common.definition import ServiceDefinition
from citewell_common.http.endpoint import PublicApi
from citewell_common.http.router import Router
from citewell_common.jobs.router import JobRouter
from citewell_common.maintenance.hooks import MaintenanceHooks
from citewell_common.retention.hooks import RetentionHooks
from citewell_contracts.operations import ServiceName
from citewell_control.models.credentials import EmbedApp, SyncKey
from citewell_control.models.table import Table


def _load_routers() -> list[Router]:
    from citewell_common import settings_guard
    from citewell_control.audit import routes as audit
    from citewell_control.auth import routes as auth
    from citewell_control.auth.api_keys import routes as api_keys
    from citewell_control.auth.client_apps import routes as client_apps
    from citewell_control.auth.oidc import routes as oidc
    from citewell_control.auth.scim import routes as scim
    from citewell_control.auth.sessions import routes as sessions
    from citewell_control.compliance.erasures import routes as erasures
    from citewell_control.compliance.holds import routes as holds
    from citewell_control.compliance.mappings import routes as mappings
    from citewell_control.integrations.dify import routes as dify
    from citewell_control.integrations.mcp import routes as mcp
    from citewell_control.integrations.openai import routes as openai
    from citewell_control.key_revocation import routes as key_revocation
    from citewell_control.memories import routes as memories
    from citewell_control.memories.outbox import routes as outbox
    from citewell_control.proxy.grants import routes as grants
    from citewell_control.proxy.sync import routes as sync
    from citewell_control.proxy.uploads import routes as uploads
    from citewell_control.reports import routes as reports
    from citewell_control.system import routes as system
    from citewell_control.system.console import routes as console
    from citewell_control.system.status import routes as status
    from citewell_control.tenants import routes as tenants
    from citewell_control.users import routes as users

    return [
        settings_guard.router,
        audit.router,
        auth.router,
        api_keys.router,
        client_apps.router,
        oidc.router,
        scim.router,
        sessions.router,
        erasures.router,
        holds.router,
        mappings.router,
        dify.router,
        mcp.router,
        openai.router,
        key_revocation.router,
        memories.router,
        outbox.router,
        grants.router,
        sync.router,
        uploads.router,
        reports.router,
        system.router,
        console.router,
        status.router,
        tenants.router,
        users.router,
    ]


def _load_job_routers() -> list[JobRouter]:
    from citewell_control.compliance.erasures import tasks as erasures
    from citewell_control.compliance.holds import tasks as holds
    from citewell_control.memories.outbox import tasks as outbox
    from citewell_control.tenants import tasks as tenants

    return [erasures.router, holds.router, outbox.router, tenants.router]


def _load_retention_hooks() -> list[RetentionHooks]:
    """Return the hooks in execution order."""
    from citewell_control.compliance.erasures import retention as erasures
    from citewell_control.compliance.mappings import retention as mappings
    from citewell_control.memories import retention as memories

    return [erasures.hooks, mappings.hooks, memories.hooks]


def _load_maintenance_hooks() -> MaintenanceHooks:
    from citewell_control.maintenance.hooks import MAINTENANCE_HOOKS

    return MAINTENANCE_HOOKS


def _load_public_api() -> PublicApi:
    from citewell_control.public_api import PUBLIC_API

    return PUBLIC_API


SERVICE = ServiceDefinition(
    name=ServiceName.CONTROL,
    metadata=Table.metadata,
    encrypted_columns=[EmbedApp.encrypted_secret, SyncKey.encrypted_secret],
    load_routers=_load_routers,
    load_job_routers=_load_job_routers,
    load_retention_hooks=_load_retention_hooks,
    load_maintenance_hooks=_load_maintenance_hooks,
    load_public_api=_load_public_api,
)
