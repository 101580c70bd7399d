"""Use cases that change one file on behalf of a caller."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.knowledge.bases import AccessMode
from citewell_contracts.knowledge.files import ChangedFile, ChangeFile, FileView, Reparse
from citewell_contracts.problems import RevisionConflict
from citewell_knowledge.files import lifecycle
from citewell_knowledge.files.authorization import AuthorizedFile, get_authorized_file
from citewell_knowledge.files.revisions import build_reparse_revision, encrypt_password, submit_revision
from citewell_knowledge.grants.repository import has_new_grantee
from citewell_knowledge.grants.service import revoke_file_grants
from citewell_knowledge.index.layout import record_change
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope


async def update_file(session: AsyncSession, scope: KnowledgeBaseScope, request: ChangeFile) -> ChangedFile:
    authorized_file = await get_authorized_file(session, scope, request.id, lock=True, reads_content=False)
    file, enabled, revoked_ids = authorized_file.file, request.enabled, []
    if request.base_revision not in (None, file.state_revision):
        raise RevisionConflict(
            "`baseRevision` is not the file's current `stateRevision`. Read the file again, then repeat the change."
        )
    if request.inferred_move and request.name:
        if await _would_disclose_text(authorized_file, request.name):
            enabled = False
        revoked_ids = await revoke_file_grants(
            session, scope.context.caller, authorized_file.knowledge_base, [file.id]
        )
    await lifecycle.update_labels(session, file, name=request.name, metadata=request.metadata)
    await lifecycle.flush_file_name(session, file)
    if enabled is not None:
        await lifecycle.set_files_enabled(session, file.base_id, [file], enabled)
    # Folder grants depend on the name and search filters on the metadata, so caches must see the change.
    await record_change(session, file.base_id, [file.id])
    return ChangedFile(**dict(await authorized_file.build_response()), revoked_grant_ids=revoked_ids)


async def _would_disclose_text(authorized_file: AuthorizedFile, new_name: str) -> bool:
    """Return whether a move to `new_name` would show a new grantee text that the latest original lacks."""
    if authorized_file.knowledge_base.settings.access_mode is AccessMode.ALL_CALLERS:
        return False
    latest, live = await authorized_file.get_latest_revision(), await authorized_file.get_revision()
    has_other_text = latest.edited or live.edited or live.sha256 != latest.sha256
    return has_other_text and await has_new_grantee(authorized_file.session, authorized_file.file, new_name)


async def delete_file(session: AsyncSession, scope: KnowledgeBaseScope, file_id: str) -> None:
    file = (await get_authorized_file(session, scope, file_id, lock=True, reads_content=False)).file
    await lifecycle.delete_files(session, file.base_id, [file])


async def restore_file(session: AsyncSession, scope: KnowledgeBaseScope, file_id: str) -> FileView:
    """Restore a deleted file. A file that is not deleted is returned unchanged."""
    authorized_file = await get_authorized_file(
        session, scope, file_id, lock=True, deleted=None, reads_content=False
    )
    if authorized_file.file.deleted_at:
        await lifecycle.restore_files(session, authorized_file.knowledge_base.corpus, [authorized_file.file])
    return await authorized_file.build_response()


async def purge_file(session: AsyncSession, scope: KnowledgeBaseScope, file_id: str) -> None:
    file = (
        await get_authorized_file(session, scope, file_id, lock=True, deleted=None, reads_content=False)
    ).file
    await lifecycle.purge_files(scope.context.app, session, file.base_id, [file.id])


async def reparse_file(session: AsyncSession, scope: KnowledgeBaseScope, request: Reparse) -> FileView:
    """Submit a revision that imports the file again with the knowledge base's current settings."""
    authorized_file = await get_authorized_file(session, scope, request.id, lock=True, reads_content=False)
    knowledge_base = authorized_file.knowledge_base
    revision = build_reparse_revision(
        await authorized_file.get_latest_revision(),
        knowledge_base.settings,
        encoding=request.encoding,
        encrypted_password=encrypt_password(scope.context.app, request.password),
        discard_edits=request.discard_edits,
    )
    await submit_revision(session, knowledge_base.corpus, authorized_file.file, revision)
    return await authorized_file.build_response()
