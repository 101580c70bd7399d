"""Use cases that manage the connectors of a knowledge base."""

import asyncio

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.knowledge import connectors as api
from citewell_contracts.knowledge.bases import AccessMode
from citewell_contracts.knowledge.grants import GrantNotEnforced
from citewell_contracts.problems import InvalidRequest, NotFound
from citewell_contracts.wire import Page, PageRequest, generate_id
from citewell_knowledge.connectors import configuration, repository, scheduling
from citewell_knowledge.connectors.registry import load_connector_type
from citewell_knowledge.connectors.responses import (
    build_connector_response,
    to_identity_response,
    to_run_response,
)
from citewell_knowledge.files.lifecycle import FILES_PER_TRANSACTION, delete_files
from citewell_knowledge.files.repository import lock_files
from citewell_knowledge.grants.visibility import format_grantee_keys
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.connectors import NOBODY, ConnectorRun, StoredConnector
from citewell_knowledge.models.files import File

# A scheduled run follows a change after at most this long, unless a run is started earlier.
_FIRST_RUN_DELAY_SECONDS = 60


async def get_connector(
    session: AsyncSession, scope: KnowledgeBaseScope, connector_id: str, *, lock: bool = False
) -> StoredConnector:
    knowledge_base = await scope.get_knowledge_base(session, lock="share" if lock else None)
    if connector := await repository.find_connector(session, knowledge_base.id, connector_id, lock=lock):
        return connector
    raise NotFound("`id` matches no connector of this knowledge base. List its connectors.")


async def get_run(session: AsyncSession, scope: KnowledgeBaseScope, request: api.InRun) -> ConnectorRun:
    if run := await repository.find_run(
        session, await get_connector(session, scope, request.id), request.run_id
    ):
        return run
    raise NotFound("`runId` matches no run of this connector. List its runs.")


async def create_connector(scope: KnowledgeBaseScope, request: api.NewConnector) -> api.ConnectorView:
    context = scope.context
    # Authorize first, so that an unauthorized caller cannot cause a DNS lookup.
    async with context.db.begin_snapshot() as session:
        await scope.get_knowledge_base(session)
    connector_type = await asyncio.to_thread(load_connector_type, request.type)
    if request.permissions is api.PermissionMode.SOURCE and not connector_type.can_read_permissions:
        raise InvalidRequest(f"The type {request.type!r} cannot read permissions. Omit `permissions`.")
    config = await configuration.validate_config(context, connector_type, request.config)
    connector = StoredConnector(
        name=request.name,
        type=request.type,
        config=config.fields,
        encrypted_credentials=configuration.encrypt_credentials(
            context.app, connector_type, request.credentials
        ),
        folder=request.folder,
        allows_private_addresses=config.needs_private_addresses,
        reads_permissions=connector_type.can_read_permissions
        and request.permissions is not api.PermissionMode.BASE,
        permissions_ttl_seconds=request.permissions_ttl_seconds,
        interval_seconds=request.interval_seconds,
    )
    _check_permissions_ttl(connector)
    scheduling.schedule_next_run(connector, _FIRST_RUN_DELAY_SECONDS)
    async with context.db.begin_transaction() as session:
        knowledge_base = await scope.get_knowledge_base(session, lock="share")
        if connector.reads_permissions and knowledge_base.settings.access_mode is AccessMode.ALL_CALLERS:
            raise GrantNotEnforced(
                "The knowledge base's `accessMode` is ALL_CALLERS, so the source's permissions would not apply. "
                'Set `accessMode` to FILE_GRANTS, or send `permissions: "BASE"` to let every viewer read the files.'
            )
        connector.base_id = knowledge_base.id
        session.add(connector)
        await session.flush()
        return await build_connector_response(session, connector)


async def update_connector(scope: KnowledgeBaseScope, request: api.ChangeConnector) -> api.ConnectorView:
    context = scope.context
    async with context.db.begin_snapshot() as session:
        type_name = (await get_connector(session, scope, request.id)).type
    connector_type = await asyncio.to_thread(load_connector_type, type_name)
    config = (
        None
        if request.config is None
        else await configuration.validate_config(context, connector_type, request.config)
    )
    has_new_credentials = request.credentials is not None
    async with context.db.begin_transaction() as session:
        connector = await get_connector(session, scope, request.id, lock=True)
        if config is not None:
            has_same_target = configuration.has_same_target(connector.config, config.fields)
            if connector.encrypted_credentials and not has_same_target and not has_new_credentials:
                raise InvalidRequest(
                    "Stored credentials are used only with the `config` that they were entered for. "
                    "Send `credentials` again."
                )
            connector.config = config.fields
            connector.allows_private_addresses = config.needs_private_addresses
        if has_new_credentials:
            connector.encrypted_credentials = configuration.encrypt_credentials(
                context.app, connector_type, request.credentials
            )
        connector.name = request.name or connector.name
        connector.permissions_ttl_seconds = (
            request.permissions_ttl_seconds or connector.permissions_ttl_seconds
        )
        has_new_interval = "interval_seconds" in request.model_fields_set
        if has_new_interval:
            connector.interval_seconds = request.interval_seconds
        _check_permissions_ttl(connector)
        has_new_source = config is not None or has_new_credentials
        if has_new_source:
            await _cancel_run(session, connector, "The connector's `config` or `credentials` changed.")
        # With new credentials alone, the cached listings still tell which pages must be readable.
        if config is not None:
            await repository.delete_cursors(session, connector.id)
        if has_new_source or has_new_interval:
            scheduling.schedule_next_run(connector, _FIRST_RUN_DELAY_SECONDS)
        return await build_connector_response(session, connector)


async def delete_connector(scope: KnowledgeBaseScope, request: api.DeleteConnector) -> None:
    """Delete the connector's files in batches, unless `request.keep_files` is set, and then the connector."""
    deletion_id = generate_id()
    while True:
        async with scope.context.db.begin_transaction() as session:
            connector = await get_connector(session, scope, request.id, lock=True)
            if request.keep_files and connector.reads_permissions:
                raise InvalidRequest(
                    "Nobody could read the files without the source's permissions. Omit `keepFiles`."
                )
            await _cancel_run(session, connector, "The connector is being removed.")
            connector.next_run_at = None
            is_remaining = repository.match_connector_files(connector.id) & File.deleted_at.is_(None)
            if not request.keep_files and (
                files := await lock_files(session, is_remaining, limit=FILES_PER_TRANSACTION)
            ):
                await delete_files(session, connector.base_id, files, deletion_id)
                continue
            await repository.clear_file_sources(session, connector.id)
            await session.delete(connector)
            return


async def suspend_connectors(session: AsyncSession, tenant_id: str) -> None:
    """Cancel the runs of a disabled tenant. Only a request could schedule another, and the tenant can send none."""
    for connector in await repository.lock_tenant_connectors(session, tenant_id):
        await _cancel_run(session, connector, "The tenant was disabled.")
        connector.next_run_at = None


async def resume_connectors(session: AsyncSession, tenant_id: str) -> None:
    for connector in await repository.lock_tenant_connectors(session, tenant_id):
        if not (connector.next_run_at or await scheduling.find_active_run(session, connector)):
            scheduling.schedule_next_run(connector, _FIRST_RUN_DELAY_SECONDS)


async def list_connectors(
    session: AsyncSession, scope: KnowledgeBaseScope, request: PageRequest
) -> Page[api.ConnectorView]:
    page = await repository.list_connectors(session, (await scope.get_knowledge_base(session)).id, request)
    items = [await build_connector_response(session, connector) for connector in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


async def start_run(session: AsyncSession, scope: KnowledgeBaseScope, request: api.StartRun) -> api.RunView:
    connector = await get_connector(session, scope, request.id, lock=True)
    tenant_id = scope.context.caller.tenant_id
    return to_run_response(
        await scheduling.start_run(session, tenant_id, connector, request.confirmed_deletions)
    )


async def list_runs(
    session: AsyncSession, scope: KnowledgeBaseScope, request: api.PageInConnector
) -> Page[api.RunView]:
    page = await repository.list_runs(session, (await get_connector(session, scope, request.id)).id, request)
    return Page(items=list(map(to_run_response, page.items)), next_cursor=page.next_cursor)


async def list_identities(
    session: AsyncSession, scope: KnowledgeBaseScope, request: api.ListIdentities
) -> Page[api.IdentityView]:
    await get_connector(session, scope, request.id)
    page = await repository.list_identities(session, request)
    denied_ids = await repository.list_unlinked_denied_ids(session, request.id)
    items = [to_identity_response(item, denies_everyone=item.source_id in denied_ids) for item in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


async def link_identities(
    session: AsyncSession, scope: KnowledgeBaseScope, request: api.LinkIdentities
) -> None:
    connector = await get_connector(session, scope, request.id, lock=True)
    if request.links:
        await repository.upsert_links(
            session, connector, {link.source_id: _format_holder(link) for link in request.links}
        )


def _format_holder(link: api.IdentityLink) -> str | None:
    grantee_keys = format_grantee_keys(link.domain, link.subject, [link.group] if link.group else [])
    return NOBODY if link.nobody else next(iter(grantee_keys), None)


def _check_permissions_ttl(connector: StoredConnector) -> None:
    if connector.reads_permissions and connector.permissions_ttl_seconds <= (connector.interval_seconds or 0):
        raise InvalidRequest(
            f"`permissionsTtlSeconds` ({connector.permissions_ttl_seconds}) must exceed `intervalSeconds` "
            f"({connector.interval_seconds}), or the permissions would expire between runs."
        )


async def _cancel_run(session: AsyncSession, connector: StoredConnector, reason: str) -> None:
    if run := await scheduling.find_active_run(session, connector):
        await scheduling.fail_run(session, connector, run, api.RunCancelled(reason))
