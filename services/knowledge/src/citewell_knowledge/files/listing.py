"""Queries that list and count files. Visibility is part of each query, so it applies before pagination."""

import unicodedata
from functools import partial

from sqlalchemy import ColumnElement, and_, false, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import build_page, decode_cursor, paginate_query
from citewell_contracts.knowledge.files import (
    FileCounts,
    FileStatus,
    FileView,
    FolderView,
    ListFiles,
    ListFolders,
)
from citewell_contracts.knowledge.revisions import RevisionView
from citewell_contracts.wire import Page, PageRequest
from citewell_knowledge.files.artifacts import IS_OUTDATED
from citewell_knowledge.files.lifecycle import get_restore_period
from citewell_knowledge.files.repository import (
    IS_LATEST_REVISION,
    is_editor,
    match_folder,
    match_visible_files,
)
from citewell_knowledge.files.responses import to_file_response, to_revision_response
from citewell_knowledge.grants.visibility import build_listing_condition
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.files import IS_UNREADY, PENDING_STATUSES, File, Revision

_PENDING_COUNT = func.count().filter(Revision.status.in_(PENDING_STATUSES)).label("pending")
_FAILED_COUNT = func.count().filter(Revision.status == FileStatus.FAILED).label("failed")


async def _authorize_listing(
    session: AsyncSession, scope: KnowledgeBaseScope, *, deleted: bool = False
) -> ColumnElement[bool]:
    """Check access to the knowledge base, and return the condition that matches the caller's files."""
    knowledge_base = await scope.get_knowledge_base(session)
    caller = scope.context.caller
    if deleted or is_editor(caller, knowledge_base):
        return match_visible_files(caller, knowledge_base, deleted=deleted)
    return await build_listing_condition(session, caller, knowledge_base)


def _match_subfolder_files(folder: str) -> ColumnElement[bool]:
    """Of the files below `folder`, match those in a subfolder. LIKE is much faster than `substr` and `strpos`."""
    return File.name.like("%/" * (folder.count("/") + 1) + "%")


def _match_name_substring(substring: str) -> ColumnElement[bool]:
    """Match the files whose name contains `substring`, ignoring case."""
    # PostgreSQL's `lower` handles only ASCII in the C locale, so `translate` lowercases the letters needed.
    lowercase = unicodedata.normalize("NFC", substring).lower()
    letters = "".join(letter for letter in set(lowercase) if len(letter.upper()) == 1)
    return func.strpos(func.translate(File.name, letters.upper(), letters), lowercase) > 0


async def list_files(session: AsyncSession, scope: KnowledgeBaseScope, request: ListFiles) -> Page[FileView]:
    is_visible = await _authorize_listing(session, scope, deleted=request.deleted)
    statement = select(File, Revision).join(Revision, IS_LATEST_REVISION)
    statement = statement.where(is_visible, match_folder(request.folder))
    if not request.recursive:
        statement = statement.where(~_match_subfolder_files(request.folder))
    if request.query:
        statement = statement.where(_match_name_substring(request.query))
    if request.status is not None:
        statement = statement.where(Revision.status.in_(request.status))
    if request.outdated:
        statement = statement.where(IS_OUTDATED)
    if request.ids is not None:
        statement = statement.where(File.id.in_(request.ids))
    # The names of deleted files are not unique.
    sort_column = File.id if request.deleted else File.name
    if request.cursor:
        statement = statement.where(sort_column > decode_cursor(request.cursor))
    rows = (await session.execute(statement.order_by(sort_column).limit(request.limit + 1))).all()
    restore_period = get_restore_period(scope.context.app)
    return build_page(
        rows,
        request.limit,
        lambda row: row[0].id if request.deleted else row[0].name,
        lambda row: to_file_response(row[0], row[1], restore_period),
    )


async def list_folders(
    session: AsyncSession, scope: KnowledgeBaseScope, request: ListFolders
) -> Page[FolderView]:
    """List the direct subfolders of `request.folder`. Their counts include all descendants."""
    is_visible = await _authorize_listing(session, scope, deleted=request.deleted)
    subfolder = func.split_part(File.name, "/", request.folder.count("/") + 1).label("subfolder")
    conditions = [is_visible, match_folder(request.folder), _match_subfolder_files(request.folder)]
    if request.cursor:
        conditions.append(func.concat(request.folder, subfolder) > decode_cursor(request.cursor))
    statement = select(subfolder, func.count().label("files")).where(*conditions).group_by("subfolder")
    rows = (await session.execute(statement.order_by("subfolder").limit(request.limit + 1))).all()
    # Few revisions are pending or failed, so reading only those is much faster than joining every file's.
    # Unlike a join, this subquery uses the primary key even if the statistics predate a large import.
    revision_subfolder = select(subfolder).where(
        File.id == Revision.file_id, func.coalesce(and_(IS_LATEST_REVISION, *conditions), false())
    )
    unready_statement = select(
        revision_subfolder.scalar_subquery().label("subfolder"), _PENDING_COUNT, _FAILED_COUNT
    ).where(IS_UNREADY)
    unready_counts = {
        name: {"pending": pending, "failed": failed}
        for name, pending, failed in await session.execute(unready_statement.group_by("subfolder"))
    }
    folders = [
        FolderView(
            path=request.folder + name, files=count, **unready_counts.get(name, {"pending": 0, "failed": 0})
        )
        for name, count in rows
    ]
    return build_page(folders, request.limit, lambda folder: folder.path, lambda folder: folder)


async def count_files(session: AsyncSession, scope: KnowledgeBaseScope) -> FileCounts:
    is_visible = await _authorize_listing(session, scope)
    statement = select(
        func.count().label("files"),
        _PENDING_COUNT,
        _FAILED_COUNT,
        func.count().filter(Revision.status == FileStatus.READY).label("ready"),
        func.count().filter(IS_OUTDATED).label("outdated"),
        func.coalesce(func.sum(Revision.segments), 0).label("segments"),
        func.coalesce(func.sum(Revision.size), 0).label("size"),
    )
    result = await session.execute(statement.join_from(File, Revision, IS_LATEST_REVISION).where(is_visible))
    return FileCounts.model_validate(result.one())


async def list_revisions(session: AsyncSession, file: File, request: PageRequest) -> Page[RevisionView]:
    """List the revisions of an already authorized `file`, newest first."""
    statement = select(Revision).where(Revision.file_id == file.id)
    return await paginate_query(
        session, statement, Revision.number, request, partial(to_revision_response, file), descending=True
    )
