"""Runs one keyword query against the visible segments of an in-memory index."""

from collections.abc import Collection, Sequence

import numpy as np

from citewell_knowledge.index.backend import KeywordScores, Scores, SegmentIds
from citewell_knowledge.index.keyword_query import TermQuery, TermStatistics, TermWeights
from citewell_knowledge.index.local.bm25 import KeywordQuery, TermImpacts
from citewell_knowledge.index.local.keyword_index import KeywordIndex
from citewell_knowledge.index.terms import Definition


class KeywordSearch:
    """The synchronous form of the keyword methods of `CorpusSearcher`.

    If `index` holds only part of a corpus, `mean_length` is the mean term count of the corpus's segments.
    """

    def __init__(
        self,
        index: KeywordIndex,
        allowed_source_ids: Collection[str] | None,
        mean_length: float | None = None,
    ) -> None:
        self.index, self.scorer = index, index.get_scorer(allowed_source_ids)
        if mean_length:
            self.scorer.mean_length = mean_length
        self._terms: list[TermImpacts] = []

    def count_segments(self, terms: Sequence[str]) -> list[int]:
        return self.scorer.count_segments(terms)

    def find_definitions(self, keys: Collection[str]) -> set[Definition]:
        definitions = list({item for key in keys for item in self.index.definitions.get(key, ())})
        counts = self.count_segments([definition.term for definition in definitions])
        return {definition for definition, count in zip(definitions, counts, strict=True) if count}

    def match_terms(self, query: TermQuery) -> TermStatistics:
        self._terms = self.scorer.match_terms(query)
        return TermStatistics(self.scorer.visible_count, [len(term.slots) for term in self._terms])

    def find_top_segments(self, weights: TermWeights, limit: int) -> tuple[SegmentIds, Scores]:
        slots, scores = self._build_query(weights).find_top_slots(limit)
        return self.index.slots.segment_ids[slots], scores

    def score_segments(self, weights: TermWeights, segment_ids: SegmentIds) -> KeywordScores:
        slots = self.index.find_slots(segment_ids)
        slots = slots[positions := np.flatnonzero(slots >= 0)]
        scores = self._build_query(weights).score_slots(slots)
        return KeywordScores(positions, scores, self.index.lengths[slots], self.index.latin_mask[slots])

    def _build_query(self, weights: TermWeights) -> KeywordQuery:
        terms = [self._terms[index] for index in weights.order]
        return KeywordQuery(len(self.index.slots), terms, weights.ranking_weights, weights.coverage_weights)
