"""Reads the original of a file, as bytes or as an image of one page."""

from pathlib import PurePosixPath
from typing import NamedTuple

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.knowledge.revisions import (
    AtRevision,
    NoExtractedText,
    OriginalWithheld,
    PageImage,
    ReadAccess,
)
from citewell_contracts.problems import InvalidRequest
from citewell_knowledge.files.authorization import AuthorizedFile, can_read_content, get_authorized_file
from citewell_knowledge.files.revisions import decrypt_password
from citewell_knowledge.ingestion.parsing import SharedParserPool
from citewell_knowledge.ingestion.service import to_client_error
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.files import Revision
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.revisions.repository import get_original, get_visible_segment, has_hidden_segments
from citewell_knowledge.storage.blobs import BlobStore
from citewell_knowledge.storage.temp_directories import TempDirectoryManager


class Download(NamedTuple):
    # The file's current name, without its folder.
    file_name: str
    sha256: str
    blob: Blob


async def _get_readable_original(authorized_file: AuthorizedFile, revision: Revision) -> Blob:
    """Return the original of `revision`. A viewer may read it only if none of its text is edited or disabled."""
    session = authorized_file.session
    if not authorized_file.caller_is_editor and (
        revision.edited or await has_hidden_segments(session, authorized_file.file)
    ):
        raise OriginalWithheld(
            "An editor has changed or disabled text of this file, so its original requires the editor role. "
            "Read its segments instead."
        )
    return await get_original(session, revision)


async def get_read_access(session: AsyncSession, scope: KnowledgeBaseScope, file_id: str) -> ReadAccess:
    authorized_file = await get_authorized_file(session, scope, file_id, reads_content=False)
    if not await can_read_content(authorized_file, scope.context.caller):
        return ReadAccess(text=False, original=False)
    try:
        await _get_readable_original(authorized_file, await authorized_file.get_revision())
    except (NoExtractedText, OriginalWithheld):
        return ReadAccess(text=True, original=False)
    return ReadAccess(text=True, original=True)


async def get_download(session: AsyncSession, scope: KnowledgeBaseScope, request: AtRevision) -> Download:
    authorized_file = await get_authorized_file(session, scope, request.id)
    revision = await authorized_file.get_revision(request.revision)
    original = await _get_readable_original(authorized_file, revision)
    return Download(PurePosixPath(authorized_file.file.name).name, revision.sha256, original)


async def render_page(scope: KnowledgeBaseScope, request: PageImage) -> bytes:
    """Render one page of a PDF as a PNG, and highlight the segment `request.segment_id` if it is set."""
    app = scope.context.app
    async with app.db.begin_snapshot() as session:
        authorized_file = await get_authorized_file(session, scope, request.id)
        revision = await authorized_file.get_revision()
        original = await _get_readable_original(authorized_file, revision)
        highlighted_text = ""
        if request.segment_id:
            highlighted_text = (await get_visible_segment(authorized_file, request.segment_id)).text
    if revision.media_type != "application/pdf":
        raise InvalidRequest(
            f"Only a PDF has page images, and this file is {revision.media_type}. Read its source instead."
        )
    with app.get_singleton(TempDirectoryManager).create_directory() as temp_directory:
        path = await app.get_singleton(BlobStore).get_local_path(original, temp_directory)
        password = decrypt_password(app, revision)
        try:
            return await app.get_singleton(SharedParserPool).render_page(
                path, request.page, highlighted_text, password=password, width=request.width
            )
        except ParseError as error:
            raise to_client_error(error) from None
