"""Loads the file whose tables are queried, with the access rules of search."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.knowledge.files import FileNotFound
from citewell_knowledge.files.artifacts import get_artifact
from citewell_knowledge.models.files import Revision
from citewell_knowledge.models.index import Segment
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.revisions.repository import find_retrievable_file


@dataclass(frozen=True)
class TableFile:
    base_code: str
    file_id: str
    revision_id: str
    name: str
    artifact: Blob
    # The sorted [start, end) offsets of the disabled segments in the file's text.
    hidden_ranges: list[tuple[int, int]]


async def get_table_file(
    session: AsyncSession, context: CallerContext, knowledge_base_condition: ColumnElement[bool], file_id: str
) -> TableFile:
    """Return the live revision of `file_id`. Raise `FileNotFound` unless the caller may retrieve it."""
    source = await find_retrievable_file(session, context.caller, knowledge_base_condition, file_id)
    if source is None:
        raise FileNotFound(
            "The file does not exist, is not searchable, or you may not read it. Check the id."
        )
    knowledge_base, file = source
    context.report_ownership(knowledge_base.ownership)
    revision = await session.get_one(Revision, file.live_revision_id)
    hidden_ranges = []
    if file.disabled_segments:
        rows = await session.execute(
            select(Segment.start, Segment.start + func.length(Segment.text))
            .where(Segment.corpus_id == file.base_id, Segment.source_id == file.id, ~Segment.live)
            .order_by(Segment.ordinal)
        )
        hidden_ranges = [(start, end) for start, end in rows]
    return TableFile(
        knowledge_base.code,
        file.id,
        revision.id,
        file.name,
        await get_artifact(session, revision),
        hidden_ranges,
    )
