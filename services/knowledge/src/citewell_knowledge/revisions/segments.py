"""Lists, disables and enables the segments of a file's live revision."""

from functools import partial

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.knowledge.passages import Locator
from citewell_contracts.knowledge.revisions import EnableSegment, PageInFile, SegmentView
from citewell_contracts.knowledge.sources import format_source_uri
from citewell_contracts.wire import Page
from citewell_knowledge.files.authorization import get_authorized_file
from citewell_knowledge.files.lifecycle import show_files
from citewell_knowledge.index.writer import hide_segments
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.files import File
from citewell_knowledge.models.index import Segment
from citewell_knowledge.revisions.repository import get_visible_segment, select_visible_segments


async def list_segments(
    session: AsyncSession, scope: KnowledgeBaseScope, request: PageInFile
) -> Page[SegmentView]:
    authorized_file = await get_authorized_file(session, scope, request.id)
    statement = select_visible_segments(authorized_file)
    return await paginate_query(
        session, statement, Segment.ordinal, request, partial(_to_response, authorized_file.file)
    )


async def set_segment_enabled(
    session: AsyncSession, scope: KnowledgeBaseScope, request: EnableSegment
) -> SegmentView:
    """Enable or disable a segment and all identical segments of its file, also in later revisions."""
    authorized_file = await get_authorized_file(session, scope, request.id, lock=True)
    segment = await get_visible_segment(authorized_file, request.segment_id)
    file, digest = authorized_file.file, segment.digest.hex()
    other_digests = [other_digest for other_digest in file.disabled_segments if other_digest != digest]
    if request.enabled:
        file.disabled_segments = other_digests
        await show_files(session, file.base_id, [file])
    else:
        file.disabled_segments = [*other_digests, digest]
        is_identical = (Segment.source_id == file.id) & (Segment.digest == segment.digest)
        await hide_segments(session, file.base_id, is_identical)
    return _to_response(file, segment)


def _to_response(file: File, segment: Segment) -> SegmentView:
    return SegmentView(
        id=str(segment.id),
        revision=segment.revision_id,
        number=segment.ordinal + 1,
        text=segment.text,
        context=segment.context,
        children=[(start, end) for start, end in segment.children],
        locator=Locator.model_validate(segment.locator),
        enabled=segment.digest.hex() not in file.disabled_segments,
        source_uri=format_source_uri(file.id, segment.revision_id, segment.id),
    )
