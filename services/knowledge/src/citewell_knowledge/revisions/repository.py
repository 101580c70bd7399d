"""Queries on the revisions of a file and on the segments of its live revision."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller
from citewell_contracts.knowledge.revisions import SegmentNotFound
from citewell_knowledge.files.authorization import AuthorizedFile
from citewell_knowledge.files.repository import find_file
from citewell_knowledge.grants.visibility import match_retrievable_files
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import Segment
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.models.storage import Blob

# Every number with this many digits fits in a bigint.
_MAX_SEGMENT_ID_DIGITS = 18


async def get_original(session: AsyncSession, revision: Revision) -> Blob:
    return await session.get_one(Blob, revision.original_id)


def _select_segments(file: File) -> Select[Segment]:
    return select(Segment).where(Segment.corpus_id == file.base_id, Segment.source_id == file.id)


async def has_hidden_segments(session: AsyncSession, file: File) -> bool:
    return bool(await session.scalar(select(_select_segments(file).where(~Segment.live).exists())))


def select_visible_segments(authorized_file: AuthorizedFile) -> Select[Segment]:
    """Select every segment of the file for an editor, and only the searchable ones for a viewer."""
    statement = _select_segments(authorized_file.file)
    return statement if authorized_file.caller_is_editor else statement.where(Segment.live)


async def get_visible_segment(authorized_file: AuthorizedFile, segment_id: str) -> Segment:
    """Return the segment `segment_id`. Raise `SegmentNotFound` if the id is malformed or not visible."""
    is_well_formed = segment_id.isdecimal() and len(segment_id) <= _MAX_SEGMENT_ID_DIGITS
    numeric_id = int(segment_id) if is_well_formed else 0
    statement = select_visible_segments(authorized_file).where(Segment.id == numeric_id)
    if segment := await authorized_file.session.scalar(statement):
        return segment
    raise SegmentNotFound("The file's live revision has no segment with this id. List its segments again.")


async def find_live_segment(session: AsyncSession, file: File, segment_id: int) -> Segment | None:
    return await session.scalar(_select_segments(file).where(Segment.id == segment_id, Segment.live))


async def find_last_segment(session: AsyncSession, file: File) -> Segment | None:
    return await session.scalar(_select_segments(file).order_by(Segment.ordinal.desc()).limit(1))


async def list_segments_in_range(
    session: AsyncSession, file: File, start: int, end: int, last_ordinal: int
) -> Sequence[Segment]:
    """Return the live segments that contain the text offsets [start, end), counting the whitespace before each.

    `last_ordinal` is the ordinal of the file's last segment.
    """
    segments = _select_segments(file)
    ordinal_query = segments.with_only_columns(Segment.ordinal).correlate(None).limit(1)
    first_ordinal = ordinal_query.where(Segment.start <= start).order_by(Segment.ordinal.desc())
    lower_bound = Segment.ordinal >= func.coalesce(first_ordinal.scalar_subquery(), 0)
    # Without an upper bound on `ordinal`, the index scan would continue to the end of the file.
    end_ordinal = ordinal_query.where(lower_bound, Segment.start >= end).order_by(Segment.ordinal)
    statement = segments.where(
        lower_bound,
        Segment.ordinal <= func.coalesce(end_ordinal.scalar_subquery(), last_ordinal),
        Segment.start - func.length(Segment.gap) < end,
        Segment.live,
    )
    return (await session.scalars(statement.order_by(Segment.ordinal))).all()


async def find_retrievable_file(
    session: AsyncSession, caller: Caller, knowledge_base_condition: ColumnElement[bool], file_id: str
) -> tuple[KnowledgeBase, File] | None:
    """Find a published file that `caller` may retrieve, in a knowledge base that matches the condition."""
    knowledge_base = await session.scalar(
        select(KnowledgeBase)
        .join(File, File.base_id == KnowledgeBase.id)
        .where(File.id == file_id, knowledge_base_condition, KnowledgeBase.deleted_at.is_(None))
    )
    if knowledge_base is None:
        return None
    is_retrievable = match_retrievable_files(caller, knowledge_base, [file_id])
    file = await find_file(session, File.id == file_id, File.live_revision_id.is_not(None), is_retrievable)
    return (knowledge_base, file) if file else None
