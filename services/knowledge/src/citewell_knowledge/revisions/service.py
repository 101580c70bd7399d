"""Lists, reads, compares and rolls back the revisions of a file."""

import asyncio

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_contracts.knowledge import revisions as api
from citewell_contracts.knowledge.files import FileView
from citewell_contracts.wire import Page
from citewell_knowledge.files import listing
from citewell_knowledge.files.artifacts import get_artifact, load_document
from citewell_knowledge.files.authorization import get_authorized_file
from citewell_knowledge.files.revisions import copy_revision, submit_revision
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.revisions.comparison import compare_texts
from citewell_knowledge.storage.blobs import BlobStore

_TEXT_CACHE_TTL_SECONDS = 60


class _TextCache:
    """Caches the text of the last artifact read, so that reading it in pages decompresses it only once.

    Artifacts are immutable, so an entry is never stale.
    """

    def __init__(self, app: AppContext) -> None:
        self._blobs = app.get_singleton(BlobStore)
        self._texts: dict[str, str] = {}

    async def get_text(self, artifact: Blob) -> str:
        if artifact.id not in self._texts:
            text = (await load_document(self._blobs, artifact)).text
            self._texts.clear()
            self._texts[artifact.id] = text
            asyncio.get_running_loop().call_later(_TEXT_CACHE_TTL_SECONDS, self._texts.pop, artifact.id, None)
        return self._texts[artifact.id]


async def list_revisions(
    session: AsyncSession, scope: KnowledgeBaseScope, request: api.PageInFile
) -> Page[api.RevisionView]:
    authorized_file = await get_authorized_file(session, scope, request.id)
    return await listing.list_revisions(session, authorized_file.file, request)


async def read_text(scope: KnowledgeBaseScope, request: api.ReadText) -> api.TextPage:
    """Return one page of a revision's extracted text."""
    async with scope.context.db.begin_snapshot() as session:
        authorized_file = await get_authorized_file(session, scope, request.id)
        revision = await authorized_file.get_revision(request.revision)
        artifact = await get_artifact(session, revision)
    text = await scope.context.app.get_singleton(_TextCache).get_text(artifact)
    end = request.offset + request.limit
    return api.TextPage(
        revision=revision.id,
        text=text[request.offset : end],
        length=len(text),
        next_offset=end if end < len(text) else None,
    )


async def compare_revisions(scope: KnowledgeBaseScope, request: api.Compare) -> api.Comparison:
    async with scope.context.db.begin_snapshot() as session:
        authorized_file = await get_authorized_file(session, scope, request.id)
        artifacts = [
            await get_artifact(session, await authorized_file.get_revision(revision_id))
            for revision_id in (request.before, request.after)
        ]
    blobs = scope.context.app.get_singleton(BlobStore)
    old_document, new_document = [await load_document(blobs, artifact) for artifact in artifacts]
    return await asyncio.to_thread(compare_texts, old_document.text, new_document.text)


async def roll_back_file(session: AsyncSession, scope: KnowledgeBaseScope, request: api.RollBack) -> FileView:
    """Submit a copy of `request.revision` as the file's latest revision."""
    authorized_file = await get_authorized_file(session, scope, request.id, lock=True)
    revision = copy_revision(await authorized_file.get_revision(request.revision), api.RevisionKind.ROLLBACK)
    await submit_revision(session, authorized_file.knowledge_base.corpus, authorized_file.file, revision)
    return await authorized_file.build_response()
