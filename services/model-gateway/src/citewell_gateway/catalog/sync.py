"""The sync job of a catalog source: fetch, parse, validate, then publish in a single transaction."""

from pydantic import ConfigDict
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_contracts.gateway.accounts import ProviderAccountDisabled
from citewell_contracts.gateway.templates import SyncState
from citewell_gateway.accounts.credentials import decrypt_api_key
from citewell_gateway.accounts.repository import get_account
from citewell_gateway.catalog import repository
from citewell_gateway.catalog.parsing import parse_model_list, parse_models_dev
from citewell_gateway.catalog.snapshot import CatalogRejected, fetch_snapshot
from citewell_gateway.models.catalog import CatalogSource
from citewell_gateway.providers.connection import Connection, Endpoint
from citewell_gateway.providers.registry import PRESETS
from citewell_gateway.providers.transport import Transport


class SyncPayload(JobPayload):
    # The stored keys of this payload are snake_case.
    model_config = ConfigDict(alias_generator=None)

    source_id: str
    allow_shrink: bool


SYNC_SOURCE = JobKind("catalog.sync", SyncPayload, max_attempts=2)

_DEFAULT_URLS = {
    "models.dev": "https://models.dev/api.json",
    "openrouter": "https://openrouter.ai/api/v1/models",
}


async def enqueue_sync(session: AsyncSession, source: CatalogSource, *, allow_shrink: bool = False) -> None:
    source.state, source.detail = SyncState.RUNNING, None
    payload = SyncPayload(source_id=source.id, allow_shrink=allow_shrink)
    await enqueue_job(session, SYNC_SOURCE, source.tenant_id, payload, key=source.id)


async def _resolve_source(job: RunningJob[SyncPayload]) -> tuple[str, Endpoint]:
    """Return the source's kind and the endpoint of its first page."""
    async with job.db.begin_snapshot() as session:
        source = await repository.get_source(session, job.tenant_id, job.payload.source_id)
        if source.account_id is None:
            url = source.url or _DEFAULT_URLS[source.kind]
            # A public catalog needs no key. models.dev names its own providers, so it ignores this one.
            return source.kind, Endpoint(Connection(source.kind, "openrouter", url, None, None), url)
        account = await get_account(session, job.tenant_id, source.account_id)
    if not account.enabled:
        raise ProviderAccountDisabled(f"The provider account “{account.name}” is disabled.")
    api_key = decrypt_api_key(job.app, account.sealed_key, account.name)
    connection = Connection(account.name, account.provider, account.base_url, account.api_version, api_key)
    return source.kind, PRESETS[account.provider].adapter.build_model_list_endpoint(connection)


async def sync_source(job: RunningJob[SyncPayload]) -> None:
    source_kind, endpoint = await _resolve_source(job)
    snapshot = await fetch_snapshot(job.app.get_singleton(Transport), endpoint)
    try:
        if source_kind == "models.dev":
            catalog = parse_models_dev(snapshot.pages)
        else:
            catalog = parse_model_list(snapshot.pages, endpoint.connection.provider)
    except (KeyError, TypeError, AttributeError):
        raise CatalogRejected("The response is not a model list in the expected format.") from None
    async with job.db.begin_transaction() as session:
        source = await repository.get_source(session, job.tenant_id, job.payload.source_id, for_update=True)
        await job.mark_finished(session)
        published_count = await repository.count_published_templates(session, source.id)
        catalog.check_publishable(published_count, allow_shrink=job.payload.allow_shrink)
        templates_by_id = {
            repository.build_template_id(source.id, template): template
            for template in catalog.templates.values()
        }
        await repository.replace_templates(session, source, templates_by_id)
        detail = (
            f"{len(catalog.templates)} models published; {catalog.invalid_count} invalid entries skipped."
        )
        repository.mark_source_published(source, snapshot.digest, detail)
