"""Converts business records to hits, and rechecks access to them through their resolvers."""

from citewell_contracts.evidence import hash_text
from citewell_contracts.knowledge.passages import Hit, Locator
from citewell_contracts.runtime.answers import Citation
from citewell_contracts.runtime.resolvers import LiveRecord
from citewell_runtime.generation.citations import Source
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.resolvers.records import RecordFinder
from citewell_runtime.sources.access import SourceAccess


def build_record_hit(record: LiveRecord) -> Hit:
    # The id includes a content digest, because text that the resolver no longer returns may be forbidden now.
    digest = hash_text(f"{record.title}\0{record.text}")[:16]
    return Hit(
        base="",
        segment_id="",
        file_id=f"{record.reference_id}.{digest}",
        file_name=record.title,
        file_revision=str(record.version),
        text=record.text,
        matched_text=record.text,
        score=record.score,
        source_uri=record.url or f"citewell://record/{record.reference_id}/{record.version}",
        locator=Locator(headings=[record.source_system, record.resource_type, record.resource_id]),
    )


async def check_record_access(
    answer_context: AnswerContext, sources: list[Source], citations: list[Citation]
) -> SourceAccess:
    """Treat a record as readable if its resolver still returns the same content to the caller."""
    scope = answer_context.search_scope
    finder = await RecordFinder.create_for_caller(
        answer_context.caller_context, through_agent=scope.through_agent
    )
    reference_ids = {source.id.partition(".")[0] for source in sources}
    records = await finder.fetch_records(reference_ids, scope.index_ids)
    texts = {(hit.file_id, ""): hit.text for hit in map(build_record_hit, records)}
    return SourceAccess({source for source in sources if (source.id, "") in texts}, texts)
