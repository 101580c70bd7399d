"""Conditions, locks and queries on files and revisions. The paginated queries are in `listing.py`."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, false, func, select, true
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller, Role
from citewell_contracts.wire import generate_id
from citewell_knowledge.grants.visibility import match_retrievable_files
from citewell_knowledge.models.files import NOT_DELETED, File, Revision
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

IS_LATEST_REVISION = Revision.id == File.latest_revision_id


class LockedFile(NamedTuple):
    file: File
    # None if the current transaction inserted the file.
    latest_revision: Revision | None


def is_editor(caller: Caller, knowledge_base: KnowledgeBase) -> bool:
    return caller.get_access_scope(Role.EDITOR).contains_ownership(knowledge_base.ownership)


def match_visible_files(
    caller: Caller,
    knowledge_base: KnowledgeBase,
    file_ids: Sequence[str] | None = None,
    *,
    deleted: bool | None = False,
) -> ColumnElement[bool]:
    """Match every file for an editor, and the retrievable files for a viewer.

    `deleted=None` matches files whether or not they are deleted. For `file_ids`, see `match_retrievable_files`.
    """
    if not is_editor(caller, knowledge_base):
        return false() if deleted else match_retrievable_files(caller, knowledge_base, file_ids)
    condition = File.base_id == knowledge_base.id
    if deleted is None:
        return condition
    return condition & (File.deleted_at.is_not(None) if deleted else File.deleted_at.is_(None))


def match_folder(folder: str) -> ColumnElement[bool]:
    """Match the files below `folder`, which is empty or ends with a slash."""
    # A range can use the index on `name`. "0" is the character after "/".
    return (File.name >= folder) & (File.name < f"{folder[:-1]}0") if folder else true()


async def find_file(
    session: AsyncSession, *conditions: ColumnElement[bool], lock: bool = False
) -> File | None:
    statement = select(File).where(*conditions)
    return await session.scalar(statement.with_for_update(of=File, key_share=True) if lock else statement)


async def list_file_ids(session: AsyncSession, condition: ColumnElement[bool]) -> Sequence[str]:
    """Return the ids of the files that match `condition`, ordered by name."""
    return (await session.scalars(select(File.id).where(condition).order_by(File.name))).all()


async def find_latest_deletion_id(session: AsyncSession, condition: ColumnElement[bool]) -> str | None:
    """Return the `deletion_id` of the most recently deleted file that matches `condition`."""
    statement = select(File.deletion_id).where(condition).order_by(File.deleted_at.desc())
    return await session.scalar(statement.limit(1))


async def list_name_conflicts(
    session: AsyncSession, corpus_id: str, condition: ColumnElement[bool]
) -> dict[str, str]:
    """Map the id of each deleted file that matches `condition`, but cannot be restored, to its name.

    A name belongs to the file that is not deleted or, if there is none, to the one that was deleted last.
    """
    candidates = select(File.id, File.name, File.deleted_at).where(condition).subquery()
    rank = func.row_number().over(partition_by=candidates.c.name, order_by=candidates.c.deleted_at.desc())
    is_name_in_use = exists().where(
        File.base_id == corpus_id, File.name == candidates.c.name, File.deleted_at.is_(None)
    )
    has_conflict = ((rank > 1) | is_name_in_use).label("has_conflict")
    rows = select(candidates.c.id, candidates.c.name, has_conflict).subquery()
    conflicts = await session.execute(select(rows.c.id, rows.c.name).where(rows.c.has_conflict))
    return dict(conflicts.all())


async def list_first_file_ids(session: AsyncSession, corpus_id: str, limit: int) -> Sequence[str]:
    """Return up to `limit` ids of the files in a corpus, including deleted files, in no defined order."""
    return (await session.scalars(select(File.id).where(File.base_id == corpus_id).limit(limit))).all()


async def lock_files(
    session: AsyncSession, *conditions: ColumnElement[bool], limit: int | None = None
) -> Sequence[File]:
    """Lock and return the files that match `conditions`. Locks are taken in name order to avoid deadlocks."""
    statement = (
        select(File)
        .where(*conditions)
        .order_by(File.name, File.id)
        .limit(limit)
        .with_for_update(key_share=True)
    )
    return (await session.scalars(statement.execution_options(populate_existing=True))).all()


async def lock_or_create_files(
    session: AsyncSession, corpus_id: str, names: Iterable[str]
) -> dict[str, LockedFile]:
    """Lock the file with each of `names`, inserting it if it does not exist. The result is keyed by name."""
    # The update changes nothing; it locks and returns the existing row.
    upsert = insert(File).on_conflict_do_update(
        index_elements=[File.base_id, File.name], index_where=NOT_DELETED, set_={"enabled": File.enabled}
    )
    rows = [{"id": generate_id(), "base_id": corpus_id, "name": name} for name in sorted(names)]
    files = (
        await session.scalars(upsert.returning(File).execution_options(populate_existing=True), rows)
    ).all()
    generated_ids = {row["id"] for row in rows}
    revisions = await lock_latest_revisions(session, [file for file in files if file.id not in generated_ids])
    return {file.name: LockedFile(file, revisions.get(file.id)) for file in files}


async def lock_latest_revisions(session: AsyncSession, files: Sequence[File]) -> dict[str, Revision]:
    """Lock and return the latest revision of each of `files`, keyed by file id.

    The lock on the file is not enough, because an import run claims revisions without taking it.
    """
    if not files:
        return {}
    statement = select(Revision).where(Revision.id.in_([file.latest_revision_id for file in files]))
    revisions = await session.scalars(
        statement.order_by(Revision.id).with_for_update().execution_options(populate_existing=True)
    )
    return {revision.file_id: revision for revision in revisions}


async def find_last_revision_time(session: AsyncSession, file_ids: Sequence[str]) -> datetime | None:
    return await session.scalar(
        select(func.max(Revision.retained_since)).where(Revision.file_id.in_(file_ids))
    )


async def delete_file_rows(session: AsyncSession, file_ids: Sequence[str]) -> None:
    """Delete the files' rows. Their revisions, previous labels and grants cascade."""
    await session.execute(delete(File).where(File.id.in_(file_ids)))
