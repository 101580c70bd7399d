"""Queries on grants and on the files that they cover."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, exists, false, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.conditions import match_any
from citewell_common.db.pagination import paginate_query
from citewell_contracts.knowledge.bases import BaseStatus
from citewell_contracts.knowledge.grants import ResolvedAccessQuestion
from citewell_contracts.wire import Page, PageRequest
from citewell_knowledge.grants.visibility import build_file_condition, select_granted_files
from citewell_knowledge.models.files import File
from citewell_knowledge.models.grants import Grant
from citewell_knowledge.models.knowledge_bases import KnowledgeBase


async def try_lock_file(session: AsyncSession, base_id: str, file_id: str) -> bool:
    """Lock the file's row against removal until the transaction ends. Return False if it is missing or deleted."""
    statement = select(File.id).filter_by(id=file_id, base_id=base_id, deleted_at=None)
    return bool(await session.scalar(statement.with_for_update(read=True, key_share=True)))


async def upsert_grant(
    session: AsyncSession, base_id: str, grantee_key: str, file_id: str | None, prefix: str | None
) -> Grant:
    """Insert a grant on `file_id` or on the folder `prefix`, or return the identical existing grant."""
    statement = insert(Grant).values(
        base_id=base_id,
        holder=grantee_key,
        file_id=file_id,
        prefix=prefix,
        prefix_digest=None if prefix is None else hashlib.sha256(prefix.encode()).hexdigest(),
    )
    # A no-op update, because DO NOTHING would not return the existing row.
    statement = statement.on_conflict_do_update(
        index_elements=[Grant.holder, Grant.base_id, Grant.file_id, Grant.prefix_digest],
        set_={"holder": grantee_key},
    )
    return await session.get_one(Grant, await session.scalar(statement.returning(Grant.id)))


async def delete_grant(session: AsyncSession, base_id: str, grant_id: str) -> bool:
    """Delete a grant, and return whether it existed."""
    return bool(
        await session.scalar(delete(Grant).filter_by(id=grant_id, base_id=base_id).returning(Grant.id))
    )


async def delete_file_grants(session: AsyncSession, base_id: str, file_ids: Sequence[str]) -> list[str]:
    """Delete the grants that name one of `file_ids`, and return their ids. Folder grants are kept."""
    statement = delete(Grant).where(Grant.base_id == base_id, Grant.file_id.in_(file_ids))
    return sorted(await session.scalars(statement.returning(Grant.id)))


async def has_file_grants(session: AsyncSession, file_ids: Sequence[str]) -> bool:
    is_selected = match_any(Grant.file_id, file_ids)
    return bool(await session.scalar(select(exists().where(is_selected))))


async def has_new_grantee(session: AsyncSession, file: File, new_name: str) -> bool:
    """Return whether a folder grant covers `new_name` for a grantee to whom no grant covers `file`."""
    granted = select_granted_files(file.base_id, None, [file.id])
    current_grantees = select(Grant.holder).where(Grant.id.in_(select(granted.c.grant_id))).correlate(None)
    statement = select(Grant.id).where(
        Grant.base_id == file.base_id,
        func.starts_with(new_name, Grant.prefix),
        Grant.holder.not_in(current_grantees),
    )
    return bool(await session.scalar(statement.limit(1)))


async def list_grants(
    session: AsyncSession, base_id: str, file_id: str | None, page_request: PageRequest
) -> Page[Grant]:
    """List the knowledge base's grants, or only those that cover `file_id`."""
    # Include the grants of deleted files, because they apply again when the file is restored.
    statement = select(Grant).filter_by(base_id=base_id)
    if file_id:
        granted = select_granted_files(base_id, None, [file_id])
        statement = statement.where(Grant.id.in_(select(granted.c.grant_id)))
    return await paginate_query(session, statement, Grant.id, page_request, lambda grant: grant)


async def list_accessible_files(
    session: AsyncSession,
    knowledge_base: KnowledgeBase,
    grantee_keys: list[str],
    request: ResolvedAccessQuestion,
    file_condition: ColumnElement[bool],
) -> Page[File]:
    """List the files that match `file_condition` and that a principal with `grantee_keys` may retrieve."""
    condition = build_file_condition(knowledge_base.id, knowledge_base.settings.access_mode, grantee_keys)
    if request.effective:
        condition &= (
            File.live_revision_id.is_not(None) if knowledge_base.status == BaseStatus.ACTIVE else false()
        )
    statement = select(File).where(condition if request.active else false(), file_condition)
    return await paginate_query(session, statement, File.name, request, lambda file: file)


async def find_covering_grants(
    session: AsyncSession, base_id: str, grantee_keys: list[str], file_ids: Sequence[str]
) -> dict[str, list[Grant]]:
    """Return the grants to `grantee_keys` that cover each of `file_ids`, keyed by file id."""
    granted = select_granted_files(base_id, grantee_keys, file_ids)
    statement = (
        select(granted.c.file_id, Grant).join(Grant, Grant.id == granted.c.grant_id).order_by(Grant.id)
    )
    grants_by_file = defaultdict(list)
    for file_id, grant in await session.execute(statement):
        grants_by_file[file_id].append(grant)
    return grants_by_file
