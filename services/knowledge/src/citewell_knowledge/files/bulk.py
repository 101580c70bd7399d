"""Applies one action to many files, in transactions of `FILES_PER_TRANSACTION` files."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, exists, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_contracts.knowledge.files import BulkAction, BulkPreview, BulkResult, FileStatus
from citewell_contracts.wire import generate_id
from citewell_knowledge.files import lifecycle, repository
from citewell_knowledge.files.artifacts import IS_OUTDATED
from citewell_knowledge.files.revisions import append_revision, build_reparse_revision
from citewell_knowledge.files.scheduling import schedule_imports
from citewell_knowledge.grants.service import authorize_revocation, revoke_file_grants
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope, clear_reparse_flag
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

_PREVIEW_NAME_COUNT = 5


async def preview_bulk_action(
    session: AsyncSession, scope: KnowledgeBaseScope, request: BulkAction
) -> BulkPreview:
    knowledge_base = await scope.get_knowledge_base(session)
    is_selected = await _match_selected_files(session, scope.context.caller, knowledge_base, request)
    statement = select(File.name, func.count().over()).where(is_selected).order_by(File.name)
    rows = (await session.execute(statement.limit(_PREVIEW_NAME_COUNT))).all()
    return BulkPreview(count=rows[0][1] if rows else 0, names=[row.name for row in rows])


async def apply_bulk_action(scope: KnowledgeBaseScope, request: BulkAction) -> BulkResult:
    """Apply `request.action` to the selected files."""
    context = scope.context
    name_conflicts: dict[str, str] = {}
    async with context.db.begin_snapshot() as session:
        initial_knowledge_base = await scope.get_knowledge_base(session)
        is_selected = await _match_selected_files(session, context.caller, initial_knowledge_base, request)
        if request.action == "RESTORE":
            name_conflicts = await repository.list_name_conflicts(
                session, initial_knowledge_base.id, is_selected
            )
        selected_ids = await repository.list_file_ids(session, is_selected)
        if request.revoke_grants:
            # Checked here as well, so that a refusal precedes the first transaction.
            await authorize_revocation(session, context.caller, initial_knowledge_base, selected_ids)
    file_ids = [file_id for file_id in selected_ids if file_id not in name_conflicts]
    skipped_names = sorted(name_conflicts.values())
    if skipped_names and request.file_ids and not file_ids:
        raise lifecycle.build_name_taken_error(skipped_names[0])
    changed_count, action_id, revoked_ids = 0, generate_id(), []
    for start in range(0, len(file_ids), lifecycle.FILES_PER_TRANSACTION):
        async with context.db.begin_transaction() as session:
            knowledge_base = await scope.get_knowledge_base(session, lock="share")
            is_in_batch = File.id.in_(file_ids[start : start + lifecycle.FILES_PER_TRANSACTION])
            files = await repository.lock_files(
                session, is_in_batch, is_selected, File.base_id == knowledge_base.id
            )
            if request.revoke_grants:
                revoked_ids += await revoke_file_grants(
                    session, context.caller, knowledge_base, [file.id for file in files]
                )
            if files:
                await _apply_action(context.app, session, knowledge_base, request.action, action_id, files)
        changed_count += len(files)
    if request.action == "REPARSE" and request.folder == "":
        async with context.db.begin_transaction() as session:
            await clear_reparse_flag(session, initial_knowledge_base)
    return BulkResult(changed=changed_count, skipped=skipped_names, revoked_grant_ids=revoked_ids)


async def _match_selected_files(
    session: AsyncSession, caller: Caller, knowledge_base: KnowledgeBase, request: BulkAction
) -> ColumnElement[bool]:
    """Match the files that `request` names and that are in a state to which its action applies."""
    conditions = [
        repository.match_visible_files(
            caller, knowledge_base, deleted=request.action in ("RESTORE", "PURGE")
        ),
        repository.match_folder(request.folder or "")
        if request.file_ids is None
        else File.id.in_(request.file_ids),
    ]
    if request.action == "RETRY":
        conditions.append(exists().where(repository.IS_LATEST_REVISION, Revision.status == FileStatus.FAILED))
    if request.action == "REPARSE_OUTDATED":
        conditions.append(exists().where(repository.IS_LATEST_REVISION, IS_OUTDATED))
    if request.action in ("ENABLE", "DISABLE"):
        conditions.append(File.enabled == (request.action == "DISABLE"))
    if request.action == "RESTORE" and request.file_ids is None:
        # Files that were deleted earlier, by another request, stay deleted.
        conditions.append(
            File.deletion_id == await repository.find_latest_deletion_id(session, and_(*conditions))
        )
    return and_(*conditions)


async def _apply_action(
    app: AppContext,
    session: AsyncSession,
    knowledge_base: KnowledgeBase,
    action: str,
    action_id: str,
    files: Sequence[File],
) -> None:
    match action:
        case "RETRY" | "REPARSE" | "REPARSE_OUTDATED":
            await reparse_files(session, knowledge_base, files)
        case "ENABLE" | "DISABLE":
            await lifecycle.set_files_enabled(session, knowledge_base.id, files, action == "ENABLE")
        case "DELETE":
            await lifecycle.delete_files(session, knowledge_base.id, files, action_id)
        case "MARK_SYNCED":
            for file in files:
                file.synced = True
        case "RESTORE":
            await lifecycle.restore_files(session, knowledge_base.corpus, files)
        case "PURGE":
            await lifecycle.purge_files(app, session, knowledge_base.id, [file.id for file in files])


async def reparse_files(session: AsyncSession, knowledge_base: KnowledgeBase, files: Sequence[File]) -> None:
    latest_revisions = await repository.lock_latest_revisions(session, files)
    settings = knowledge_base.settings
    new_revisions = []
    for file in files:
        latest_revision = latest_revisions[file.id]
        revision = build_reparse_revision(latest_revision, settings)
        new_revisions.append(append_revision(session, file, latest_revision, revision))
    await schedule_imports(session, knowledge_base.corpus, new_revisions)
