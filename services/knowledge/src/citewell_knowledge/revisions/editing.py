"""Saves edited text as a new revision, unless the file has changed since that text was read."""

import asyncio
from collections.abc import Callable

from citewell_contracts.knowledge.files import FileStatus, FileView
from citewell_contracts.knowledge.revisions import EditSegment, EditText, RevisionKind
from citewell_contracts.problems import RevisionConflict
from citewell_knowledge.files.artifacts import encode_artifact, get_artifact, load_document
from citewell_knowledge.files.authorization import AuthorizedFile, get_authorized_file
from citewell_knowledge.files.revisions import copy_revision, submit_revision
from citewell_knowledge.ingestion.service import to_client_error
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.files import Revision
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.revisions.repository import get_visible_segment
from citewell_knowledge.storage.blobs import BlobStore

_CONFLICT_MESSAGE = (
    "The file has a newer revision than `baseRevision`, so nothing was saved. "
    "Read it again and repeat the change."
)


async def edit_text(scope: KnowledgeBaseScope, request: EditText) -> FileView:
    return await _apply_edit(scope, request.id, request.base_revision, lambda _: request.text)


async def edit_segment(scope: KnowledgeBaseScope, request: EditSegment) -> FileView:
    async with scope.context.db.begin_snapshot() as session:
        authorized_file = await get_authorized_file(session, scope, request.id)
        if authorized_file.file.live_revision_id != request.base_revision:
            raise RevisionConflict(_CONFLICT_MESSAGE)
        segment = await get_visible_segment(authorized_file, request.segment_id)
    start, end = segment.start, segment.start + len(segment.text)
    return await _apply_edit(
        scope, request.id, request.base_revision, lambda text: text[:start] + request.text + text[end:]
    )


async def _apply_edit(
    scope: KnowledgeBaseScope, file_id: str, revision_id: str, transform_text: Callable[[str], str]
) -> FileView:
    """Submit a revision whose text is `transform_text` of the text of `revision_id`."""
    context = scope.context
    blobs = context.app.get_singleton(BlobStore)
    async with context.db.begin_snapshot() as session:
        authorized_file = await get_authorized_file(session, scope, file_id)
        artifact = await get_artifact(session, await _get_editable_revision(authorized_file, revision_id))
        unchanged_file = await authorized_file.build_response()
    document = await load_document(blobs, artifact)
    text = transform_text(document.text)
    if text == document.text and unchanged_file.revision == revision_id:
        return unchanged_file
    try:
        artifact_content = await asyncio.to_thread(lambda: encode_artifact(document.replace_text(text)))
    except ParseError as error:
        raise to_client_error(error) from None
    async with blobs.open_writer() as writer:
        new_artifact = await writer.write_blob(artifact_content)
        async with context.db.begin_transaction() as session:
            authorized_file = await get_authorized_file(session, scope, file_id, lock=True)
            source_revision = await _get_editable_revision(authorized_file, revision_id)
            new_artifact.owner_id = authorized_file.file.id
            await writer.attach_blobs(session, [new_artifact])
            revision = copy_revision(source_revision, RevisionKind.EDIT)
            revision.artifact_id, revision.edited = new_artifact.id, True
            await submit_revision(
                session, authorized_file.knowledge_base.corpus, authorized_file.file, revision
            )
            return await authorized_file.build_response()


async def _get_editable_revision(authorized_file: AuthorizedFile, revision_id: str) -> Revision:
    """Return `revision_id` if it is the latest revision, or is live while the latest has failed."""
    latest_revision = await authorized_file.get_latest_revision()
    if latest_revision.id == revision_id:
        return latest_revision
    if latest_revision.status == FileStatus.FAILED and authorized_file.file.live_revision_id == revision_id:
        return await authorized_file.get_revision(revision_id)
    raise RevisionConflict(_CONFLICT_MESSAGE)
