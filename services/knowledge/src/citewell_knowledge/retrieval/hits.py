"""Scored segments, and the query that reads their current content."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from citewell_common.db.database import Database
from citewell_common.text.analysis import normalize_text
from citewell_knowledge.index.codecs import format_array_literal
from citewell_knowledge.retrieval.file_details import FileDetails

# Selects the required fields of `Hit`, in order.
HIT_COLUMNS = """
    passage.id, passage.corpus_id, passage.source_id, passage.revision_id,
    passage.text, passage.context, passage.children, passage.locator"""
_SELECT_LIVE_HITS_SQL = f"SELECT {HIT_COLUMNS} FROM passage WHERE id = ANY(%s::bigint[]) AND live"
# The child segment nearest to the query vector gets this fraction of the best term coverage as a bonus.
_NEAREST_CHILD_BONUS = 0.2


@dataclass(slots=True)
class Hit:
    """A segment with its scores for one query."""

    id: int
    corpus_id: str
    source_id: str
    revision_id: str
    text: str
    context: str
    children: list[list[int]]
    locator: dict[str, Any]
    # Empty unless the source is a file.
    file: FileDetails = field(default_factory=FileDetails)
    # The relevance, from 0 to 1.
    score: float = 0.0
    # The sort key, which is comparable only within one search.
    fusion_score: float = 0.0
    # NaN if the segment has no vectors.
    similarity: float = math.nan
    matched_text: str = ""

    def select_matched_text(self, nearest_child_index: int, term_weights: Mapping[str, float]) -> str:
        """Return the child segment that covers most of `term_weights`, favoring `nearest_child_index`."""
        child_texts = [self.text[start:end] for start, end in self.children] or [self.text]
        if len(child_texts) == 1:
            return child_texts[0]

        normalized_texts = [f"{text} {text.replace('-', '')}" for text in map(normalize_text, child_texts)]
        coverages = [
            sum(weight for term, weight in term_weights.items() if term in text) for text in normalized_texts
        ]
        if 0 <= nearest_child_index < len(coverages):
            coverages[nearest_child_index] += _NEAREST_CHILD_BONUS * max(*coverages, 0.1)
        return child_texts[coverages.index(max(coverages))]


async def read_live_hits(db: Database, segment_ids: Sequence[int]) -> list[Hit]:
    """Read the live segments among `segment_ids` as unscored hits. This does not check access."""
    return [
        Hit(*row) for row in await db.fetch_rows(_SELECT_LIVE_HITS_SQL, [format_array_literal(segment_ids)])
    ]
