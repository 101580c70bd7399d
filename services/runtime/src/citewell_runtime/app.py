"""The components of the Runtime service. Loaders import lazily, so each process loads only what it runs."""

from citewell_common.definition import ServiceDefinition
from citewell_common.http.router import Router
from citewell_common.jobs.router import JobRouter
from citewell_common.maintenance.hooks import MaintenanceHooks
from citewell_common.retention.hooks import RetentionHooks
from citewell_contracts.operations import ServiceName
from citewell_runtime.models.resolvers import Resolver
from citewell_runtime.models.table import Table


def _load_routers() -> list[Router]:
    from citewell_runtime.agents import routes as agents
    from citewell_runtime.chat import routes as chat
    from citewell_runtime.conversations import routes as conversations
    from citewell_runtime.conversations.compaction import routes as compaction
    from citewell_runtime.conversations.redaction import routes as redaction
    from citewell_runtime.conversations.summaries import routes as summaries
    from citewell_runtime.memories import routes as memories
    from citewell_runtime.openai import routes as openai
    from citewell_runtime.reports import routes as reports
    from citewell_runtime.resolvers import routes as resolvers
    from citewell_runtime.workflow.tools import routes as tools

    return [
        agents.router,
        chat.router,
        compaction.router,
        conversations.router,
        memories.router,
        openai.router,
        redaction.router,
        reports.router,
        resolvers.router,
        summaries.router,
        tools.router,
    ]


def _load_job_routers() -> list[JobRouter]:
    from citewell_runtime.conversations import tasks as conversations
    from citewell_runtime.conversations.compaction import tasks as compaction
    from citewell_runtime.conversations.redaction import tasks as redaction
    from citewell_runtime.memories import tasks as memories

    return [compaction.router, conversations.router, memories.router, redaction.router]


def _load_retention_hooks() -> list[RetentionHooks]:
    """Return the hooks in execution order."""
    from citewell_runtime.agents import retention as agents
    from citewell_runtime.conversations import retention as conversations
    from citewell_runtime.conversations.redaction import retention as redaction

    return [agents.hooks, conversations.hooks, redaction.hooks]


def _load_maintenance_hooks() -> MaintenanceHooks:
    from citewell_runtime.maintenance.hooks import MAINTENANCE_HOOKS

    return MAINTENANCE_HOOKS


SERVICE = ServiceDefinition(
    name=ServiceName.RUNTIME,
    metadata=Table.metadata,
    encrypted_columns=[Resolver.encrypted_secret],
    load_routers=_load_routers,
    load_job_routers=_load_job_routers,
    load_retention_hooks=_load_retention_hooks,
    load_maintenance_hooks=_load_maintenance_hooks,
)
