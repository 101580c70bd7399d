"""Reads the text around a hit. A page is assembled from live segments, so the whole file is never loaded."""

from sqlalchemy import ColumnElement
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import Role
from citewell_contracts.knowledge import sources as api
from citewell_contracts.knowledge.passages import Outcome
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import Segment
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.retrieval.file_details import FileDetails
from citewell_knowledge.revisions import repository
from citewell_knowledge.search.evidence import create_evidence_signer
from citewell_knowledge.search.responses import to_hit_response


async def read_source(context: CallerContext, request: api.ReadSource) -> api.SourcePage:
    """Read a page of a source in a knowledge base on which the caller has the viewer role."""
    return await read_page(
        context, KnowledgeBase.match_scope(context.caller.get_access_scope(Role.VIEWER)), request
    )


async def read_signed_source(
    context: CallerContext, authorized_base_ids: list[str], request: api.ReadSource
) -> api.SignedSourcePage:
    """Read a page of a source in one of `authorized_base_ids`, and sign its segments as evidence."""
    page = await read_page(context, KnowledgeBase.id.in_(authorized_base_ids), request)
    outcome = Outcome.EVIDENCE if page.passages else Outcome.NO_EVIDENCE
    evidence = context.app.get_singleton(create_evidence_signer).sign_hits(
        context.caller.principal, request.uri, outcome, page.passages
    )
    return api.SignedSourcePage(**dict(page), evidence=evidence)


async def read_page(
    context: CallerContext, knowledge_base_condition: ColumnElement[bool], request: api.ReadSource
) -> api.SourcePage:
    """Read a page with the access rules of search, which the editor role does not widen."""
    address = api.parse_source_uri(request.uri)
    async with context.db.begin_snapshot() as session:
        source = await repository.find_retrievable_file(
            session, context.caller, knowledge_base_condition, address.file_id
        )
        if source is None:
            raise api.SourceNotFound(
                "The source at `uri` does not exist, or you may not read it. Search again."
            )
        knowledge_base, file = source
        context.report_ownership(knowledge_base.ownership)
        hit_offset = await _get_hit_offset(session, file, address)
        start = hit_offset if request.offset is None else request.offset
        end = start + request.limit
        last_segment = await repository.find_last_segment(session, file)
        last_ordinal = last_segment.ordinal if last_segment else 0
        segments = await repository.list_segments_in_range(session, file, start, end, last_ordinal)
        revision = await session.get(Revision, file.live_revision_id or "")
    details = FileDetails(file.name, file.attributes)
    if revision:
        title, url = revision.reading.get("title"), revision.reading.get("url")
        details = FileDetails.from_columns(
            file.name, file.attributes, title, url, revision.created_at, file.source
        )
    text_length = last_segment.start + len(last_segment.text) if last_segment else 0
    revision_id = file.live_revision_id or ""
    return api.SourcePage(
        base=knowledge_base.code,
        file_id=file.id,
        file_name=file.name,
        file_revision=revision_id,
        source_uri=api.format_source_uri(file.id, revision_id),
        text="".join(_slice_segment(segment, start, end) for segment in segments),
        offset=start,
        next_offset=end if end < text_length else None,
        length=text_length,
        passages=[
            to_hit_response(segment, knowledge_base.code, details, 1)
            for segment in segments
            if start - len(segment.text) < segment.start < end
        ],
    )


async def _get_hit_offset(session: AsyncSession, file: File, address: api.SourceAddress) -> int:
    """Return the text offset of `address`. A segment's address is valid while the live revision contains it."""
    if address.segment_id is not None:
        if segment := await repository.find_live_segment(session, file, address.segment_id):
            return segment.start
    elif address.revision_id in (None, file.live_revision_id):
        return 0
    raise api.SourceReplaced(
        "The file has changed and no longer contains the text at `uri`. Search again, or read `sourceUri`.",
        sourceUri=api.format_source_uri(file.id, file.live_revision_id or ""),
    )


def _slice_segment(segment: Segment, start: int, end: int) -> str:
    """Return the part of `segment` and its leading whitespace that lies in the text offsets [start, end)."""
    gap_start = segment.start - len(segment.gap)
    return (segment.gap + segment.text)[max(start - gap_start, 0) : end - gap_start]
