"""Converts segments to the hits of the public API."""

from collections.abc import Sequence

from citewell_contracts.knowledge import passages as api
from citewell_contracts.knowledge.sources import format_source_uri
from citewell_knowledge.models.index import Segment
from citewell_knowledge.retrieval.file_details import FileDetails
from citewell_knowledge.retrieval.hits import Hit
from citewell_knowledge.search.repository import KnowledgeBaseState


def to_hit_response(
    segment: Segment | Hit, kb_code: str, file: FileDetails, score: float, matched_text: str = ""
) -> api.Hit:
    return api.Hit(
        base=kb_code,
        segment_id=str(segment.id),
        file_id=segment.source_id,
        file_name=file.name,
        file_revision=segment.revision_id,
        text=segment.text,
        matched_text=matched_text or segment.text,
        score=score,
        source_uri=format_source_uri(segment.source_id, segment.revision_id, segment.id),
        locator=api.Locator.model_validate(segment.locator),
        title=file.title,
        metadata=dict(file.metadata),
        modified_at=file.modified_at,
        url=file.url,
    )


def to_hit_responses(knowledge_bases: Sequence[KnowledgeBaseState], hits: Sequence[Hit]) -> list[api.Hit]:
    codes_by_id = {knowledge_base.corpus.id: knowledge_base.code for knowledge_base in knowledge_bases}
    return [
        to_hit_response(hit, codes_by_id[hit.corpus_id], hit.file, hit.score, hit.matched_text)
        for hit in hits
    ]
