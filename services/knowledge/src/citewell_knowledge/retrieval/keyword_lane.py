"""Runs one keyword query against several corpora, with statistics that are shared between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from citewell_common.text.analysis import extract_query_terms, is_han_character
from citewell_contracts.knowledge.candidates import QueryAnalysis, QueryTerm
from citewell_knowledge.index.backend import SegmentIds
from citewell_knowledge.index.keyword_query import TermQuery, TermWeights, weigh_terms
from citewell_knowledge.index.local.keyword_index import is_latin
from citewell_knowledge.retrieval.expansion import (
    Equivalent,
    SynonymGroup,
    find_equivalents,
    group_alternative_terms,
    rewrite_query,
)
from citewell_knowledge.retrieval.searchers import SearcherGroup
from citewell_knowledge.retrieval.signals import KeywordSignals


@dataclass
class KeywordLane:
    _searchers: SearcherGroup
    _text: str
    _equivalents: list[Equivalent]
    _query: TermQuery
    _weights: TermWeights
    # The number of visible segments in each corpus.
    segment_counts: list[int]
    # Whether `compute_signals` was passed a segment id that no corpus contains.
    has_unknown_ids: bool = False

    @classmethod
    async def analyze_query(
        cls, text: str, searchers: SearcherGroup, synonyms: Sequence[SynonymGroup] = ()
    ) -> "KeywordLane":
        equivalents = await find_equivalents(text, searchers, synonyms)
        query = TermQuery(extract_query_terms(text), group_alternative_terms(equivalents))
        statistics = await searchers.call_each(lambda searcher: searcher.match_terms(query))
        segment_counts = [corpus.segment_count for corpus in statistics]
        return cls(searchers, text, equivalents, query, weigh_terms(query, statistics), segment_counts)

    @property
    def term_weights(self) -> dict[str, float]:
        return self._weights.idf_fractions

    def get_unmatched_terms(self) -> dict[str, float]:
        """Return the weights of the query's terms that no searched segment has."""
        counts = self._weights.segment_counts
        return {term: weight for term, weight in self.term_weights.items() if not counts[term]}

    def build_analysis(self) -> QueryAnalysis:
        terms = [
            QueryTerm(
                term=term,
                weight=weight,
                segment_count=self._weights.segment_counts[term],
                alternatives=list(map(list, self._query.alternatives.get(term, []))),
            )
            for term, weight in self.term_weights.items()
        ]
        return QueryAnalysis(text=self.rewrite_query(), terms=terms)

    def rewrite_query(self) -> str:
        return rewrite_query(self._text, self._equivalents)

    async def find_top_segments(self, limit: int) -> list[SegmentIds]:
        """Return the `limit` best segments overall, grouped by corpus. The lower id wins a tie."""
        results = await self._searchers.call_each(
            lambda searcher: searcher.find_top_segments(self._weights, limit)
        )
        ids_per_corpus = [segment_ids for segment_ids, _ in results]
        all_ids = np.concatenate(ids_per_corpus)
        is_top = np.zeros(len(all_ids), np.bool_)
        is_top[np.lexsort((all_ids, -np.concatenate([scores for _, scores in results])))[:limit]] = True
        ends = np.cumsum([len(ids) for ids in ids_per_corpus]).tolist()
        return [ids[is_top[end - len(ids) : end]] for ids, end in zip(ids_per_corpus, ends, strict=True)]

    async def compute_signals(self, segment_ids: SegmentIds) -> KeywordSignals:
        scores, coverage, word_coverage, lengths = np.zeros((4, len(segment_ids)), np.float32)
        is_cross_script = np.zeros(len(segment_ids), np.bool_)
        is_latin_query = is_latin(" ".join(self.term_weights))
        results = await self._searchers.call_each(
            lambda searcher: searcher.score_segments(self._weights, segment_ids)
        )
        for positions, corpus_scores, term_counts, latin_mask in results:
            scores[positions], coverage[positions], word_coverage[positions] = corpus_scores
            is_cross_script[positions] = latin_mask != is_latin_query
            # Text without spaces has two terms per character: a unigram and a bigram.
            lengths[positions] = term_counts / (2 - latin_mask)
        self.has_unknown_ids = sum(len(result.positions) for result in results) < len(segment_ids)
        weights = self._weights
        return KeywordSignals(
            scores,
            coverage,
            word_coverage,
            lengths,
            is_cross_script,
            weights.segment_count,
            weights.specificity,
            not is_latin_query and any(map(is_han_character, self.term_weights)),
        )
