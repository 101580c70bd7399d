"""The components of the Knowledge service. Loaders import lazily, so each process loads only what it runs."""

from citewell_common.definition import ServiceDefinition
from citewell_common.http.router import Router
from citewell_common.jobs.router import JobRouter
from citewell_common.maintenance.hooks import MaintenanceHooks
from citewell_common.retention.hooks import RetentionHooks
from citewell_contracts.operations import ServiceName
from citewell_knowledge.models.connectors import StoredConnector
from citewell_knowledge.models.files import Revision
from citewell_knowledge.models.table import Table
from citewell_knowledge.models.webhooks import Webhook


def _load_routers() -> list[Router]:
    from citewell_common import settings_guard
    from citewell_knowledge.analytics import routes as analytics
    from citewell_knowledge.business_indexes import routes as business_indexes
    from citewell_knowledge.connectors import routes as connectors
    from citewell_knowledge.files import routes as files
    from citewell_knowledge.garbage_collection import routes as garbage_collection
    from citewell_knowledge.grants import routes as grants
    from citewell_knowledge.ingestion import routes as ingestion
    from citewell_knowledge.ingestion.uploads import routes as uploads
    from citewell_knowledge.knowledge_bases import routes as knowledge_bases
    from citewell_knowledge.memories import routes as memories
    from citewell_knowledge.quotas import routes as quotas
    from citewell_knowledge.reports import routes as reports
    from citewell_knowledge.revisions import routes as revisions
    from citewell_knowledge.search import routes as search
    from citewell_knowledge.summaries import routes as summaries
    from citewell_knowledge.tables import routes as tables
    from citewell_knowledge.webhooks import routes as webhooks

    return [
        analytics.router,
        business_indexes.router,
        connectors.router,
        files.router,
        garbage_collection.router,
        grants.router,
        ingestion.router,
        uploads.router,
        knowledge_bases.router,
        settings_guard.router,
        memories.router,
        quotas.router,
        reports.router,
        revisions.router,
        search.router,
        summaries.router,
        tables.router,
        webhooks.router,
    ]


def _load_job_routers() -> list[JobRouter]:
    from citewell_knowledge.analytics import tasks as analytics
    from citewell_knowledge.connectors import tasks as connectors
    from citewell_knowledge.files import tasks as files
    from citewell_knowledge.garbage_collection import tasks as garbage_collection
    from citewell_knowledge.index import tasks as index
    from citewell_knowledge.ingestion import tasks as ingestion
    from citewell_knowledge.ingestion.uploads import tasks as uploads
    from citewell_knowledge.maintenance import tasks as maintenance
    from citewell_knowledge.summaries import tasks as summaries
    from citewell_knowledge.webhooks import tasks as webhooks

    return [
        analytics.router,
        connectors.router,
        files.router,
        garbage_collection.router,
        index.router,
        ingestion.router,
        uploads.router,
        maintenance.router,
        summaries.router,
        webhooks.router,
    ]


def _load_retention_hooks() -> list[RetentionHooks]:
    """Return the hooks in execution order."""
    from citewell_knowledge.analytics import retention as analytics
    from citewell_knowledge.business_indexes import retention as business_indexes
    from citewell_knowledge.connectors import retention as connectors
    from citewell_knowledge.files import retention as files
    from citewell_knowledge.grants import retention as grants
    from citewell_knowledge.knowledge_bases import retention as knowledge_bases
    from citewell_knowledge.memories import retention as memories
    from citewell_knowledge.summaries import retention as summaries

    return [
        knowledge_bases.hooks,
        business_indexes.hooks,
        grants.hooks,
        connectors.hooks,
        analytics.hooks,
        files.hooks,
        memories.hooks,
        summaries.hooks,
    ]


def _load_maintenance_hooks() -> MaintenanceHooks:
    from citewell_knowledge.maintenance.hooks import MAINTENANCE_HOOKS

    return MAINTENANCE_HOOKS


SERVICE = ServiceDefinition(
    name=ServiceName.KNOWLEDGE,
    metadata=Table.metadata,
    encrypted_columns=[
        Revision.encrypted_password,
        StoredConnector.encrypted_credentials,
        Webhook.encrypted_secret,
        Webhook.encrypted_previous_secret,
    ],
    load_routers=_load_routers,
    load_job_routers=_load_job_routers,
    load_retention_hooks=_load_retention_hooks,
    load_maintenance_hooks=_load_maintenance_hooks,
)
