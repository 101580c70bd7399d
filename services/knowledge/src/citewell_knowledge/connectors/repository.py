"""Queries on connectors, runs and source identities."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Row, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.knowledge.connectors import ListIdentities, RunErrorView
from citewell_contracts.wire import Page, PageRequest
from citewell_knowledge.grants.source_permissions import IS_UNMAPPED_DENIAL
from citewell_knowledge.models.connectors import (
    AccessEntry,
    ConnectorRun,
    ListingCursor,
    RunError,
    SourceIdentity,
    SourceMembership,
    StoredConnector,
    TrackedItem,
)
from citewell_knowledge.models.files import File
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

_KEPT_RUN_COUNT = 50


async def find_connector(
    session: AsyncSession, base_id: str, connector_id: str, *, lock: bool = False
) -> StoredConnector | None:
    statement = select(StoredConnector).filter_by(id=connector_id, base_id=base_id)
    return await session.scalar(statement.with_for_update(key_share=True) if lock else statement)


async def list_connectors(session: AsyncSession, base_id: str, request: PageRequest) -> Page[StoredConnector]:
    statement = select(StoredConnector).filter_by(base_id=base_id)
    return await paginate_query(session, statement, StoredConnector.id, request, lambda row: row)


async def lock_due_connectors(session: AsyncSession) -> Sequence[Row[StoredConnector, str]]:
    """Lock the connectors whose next run is due, and return each with its tenant id."""
    statement = (
        select(StoredConnector, KnowledgeBase.tenant_id)
        .join(KnowledgeBase)
        .where(StoredConnector.next_run_at <= func.now(), KnowledgeBase.deleted_at.is_(None))
        .with_for_update(of=StoredConnector, key_share=True, skip_locked=True)
    )
    return (await session.execute(statement)).all()


async def lock_tenant_connectors(session: AsyncSession, tenant_id: str) -> Sequence[StoredConnector]:
    statement = select(StoredConnector).join(KnowledgeBase).where(KnowledgeBase.tenant_id == tenant_id)
    return (await session.scalars(statement.with_for_update(of=StoredConnector, key_share=True))).all()


async def find_run(
    session: AsyncSession, connector: StoredConnector, run_id: str | None
) -> ConnectorRun | None:
    run = await session.get(ConnectorRun, run_id) if run_id else None
    return run if run and run.connector_id == connector.id else None


async def list_runs(session: AsyncSession, connector_id: str, request: PageRequest) -> Page[ConnectorRun]:
    statement = select(ConnectorRun).filter_by(connector_id=connector_id)
    return await paginate_query(
        session, statement, ConnectorRun.id, request, lambda row: row, descending=True
    )


async def delete_old_runs(session: AsyncSession, connector_id: str) -> None:
    run_ids = select(ConnectorRun.id).filter_by(connector_id=connector_id).order_by(ConnectorRun.id.desc())
    await session.execute(delete(ConnectorRun).where(ConnectorRun.id.in_(run_ids.offset(_KEPT_RUN_COUNT))))


async def list_run_errors(session: AsyncSession, run_id: str, request: PageRequest) -> Page[RunErrorView]:
    statement = select(RunError).filter_by(run_id=run_id)
    return await paginate_query(session, statement, RunError.id, request, RunErrorView.model_validate)


async def delete_cursors(session: AsyncSession, connector_id: str) -> None:
    await session.execute(delete(ListingCursor).filter_by(connector_id=connector_id))


def match_connector_files(connector_id: str, *item_conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Match the `File` rows of the connector's items that satisfy `item_conditions`."""
    return File.id.in_(
        select(TrackedItem.file_id).where(TrackedItem.connector_id == connector_id, *item_conditions)
    )


async def clear_file_sources(session: AsyncSession, connector_id: str) -> None:
    """Remove the connector's id from its files, which keep their URL and modification time."""
    statement = update(File).where(match_connector_files(connector_id))
    await session.execute(statement.values(source=File.source.delete_path(["connectorId"])))


async def list_identities(session: AsyncSession, request: ListIdentities) -> Page[SourceIdentity]:
    statement = select(SourceIdentity).filter_by(connector_id=request.id)
    if request.unmapped:
        group_ids = select(SourceMembership.group_id).filter_by(connector_id=request.id)
        statement = statement.filter_by(holder=None).where(SourceIdentity.source_id.not_in(group_ids))
    return await paginate_query(session, statement, SourceIdentity.source_id, request, lambda row: row)


async def list_unlinked_denied_ids(session: AsyncSession, connector_id: str) -> set[str]:
    statement = select(AccessEntry.source_id).where(
        AccessEntry.connector_id == connector_id, IS_UNMAPPED_DENIAL
    )
    return set(await session.scalars(statement.distinct()))


async def upsert_links(
    session: AsyncSession, connector: StoredConnector, holders_by_source_id: dict[str, str | None]
) -> None:
    shared_values = {"connector_id": connector.id, "base_id": connector.base_id, "kind": "UNKNOWN"}
    rows = [
        shared_values | {"source_id": key, "holder": holder} for key, holder in holders_by_source_id.items()
    ]
    statement = insert(SourceIdentity).values(rows)
    await session.execute(
        statement.on_conflict_do_update(
            index_elements=[SourceIdentity.connector_id, SourceIdentity.source_id],
            set_={"holder": statement.excluded.holder},
        )
    )
