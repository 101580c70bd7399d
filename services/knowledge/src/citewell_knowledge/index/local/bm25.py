"""BM25+ (Lv and Zhai, 2011), with statistics computed from the visible segments only.

Deleted and forbidden segments do not affect the statistics, so a long-running replica, a restarted one and a
knowledge base that contains only the caller's files all give the same scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from citewell_knowledge.index.backend import Mask, Scores
from citewell_knowledge.index.keyword_query import TermQuery
from citewell_knowledge.index.local.postings import PostingBlock, hash_terms
from citewell_knowledge.index.local.slots import Slots

K1, B, DELTA = 1.5, 0.7, 0.25
# An alternative is weaker evidence than the term itself.
_ALTERNATIVE_FACTOR = 0.7
# A posting list up to this length is cheaper to score in full than to prune.
_MAX_UNPRUNED_POSTINGS = 4000
_MAX_CACHED_TERMS = 20_000
# This bounds the memory in which a long query is scored.
_TERMS_PER_BATCH = 128


class TermImpacts(NamedTuple):
    """The visible slots that contain a term, and its saturated, length-normalized frequency in each."""

    slots: Slots
    impacts: Scores
    max_impact: float

    def get_impacts(self, slots: Slots) -> Scores:
        """Return the term's impact for each of `slots`, or 0 where the term does not occur."""
        if not len(self.slots):
            return np.zeros(len(slots), np.float32)
        indices = self.slots.searchsorted(slots)
        impacts: Scores = self.impacts.take(indices, mode="clip") * (
            self.slots.take(indices, mode="clip") == slots
        )
        return impacts


_NO_IMPACTS = TermImpacts(np.empty(0, np.int32), np.empty(0, np.float32), 0.0)


class Scorer:
    """Computes and caches term impacts for the slots in `visible_mask`."""

    def __init__(
        self, blocks: Sequence[PostingBlock], lengths: NDArray[np.int32], visible_mask: Mask
    ) -> None:
        self.visible_mask = visible_mask
        self.visible_count = int(np.count_nonzero(visible_mask))
        self._blocks, self._lengths = blocks, lengths
        self._impact_cache: dict[int, TermImpacts] = {}

    def compute_impacts(self, term_hash: int) -> TermImpacts:
        if cached := self._impact_cache.get(term_hash):
            return cached
        postings = [block.find_postings(term_hash) for block in self._blocks]
        if not any(len(slots) for slots, _ in postings):
            return _NO_IMPACTS
        slots, counts = (np.concatenate(column) for column in zip(*postings, strict=True))
        if self.visible_count < len(self.visible_mask):
            is_visible = self.visible_mask.take(slots)
            slots, counts = slots[is_visible], counts[is_visible]
        frequency = counts.astype(np.float32)
        damping = self._lengths.take(slots).astype(np.float32) * (K1 * B / self.mean_length) + K1 * (1 - B)
        impacts = np.asarray(frequency * (K1 + 1) / (frequency + damping) + DELTA, np.float32)
        if len(self._impact_cache) >= _MAX_CACHED_TERMS:
            self._impact_cache.clear()
        self._impact_cache[term_hash] = TermImpacts(slots, impacts, float(impacts.max(initial=0)))
        return self._impact_cache[term_hash]

    def count_segments(self, terms: Sequence[str]) -> list[int]:
        """Return the number of visible segments that contain each of `terms`, most of which may be absent."""
        term_hashes, is_present = hash_terms(terms), np.zeros(len(terms), np.bool_)
        for block in self._blocks:
            is_present |= block.contains_terms(term_hashes)
        return [
            len(self.compute_impacts(term_hash).slots) if is_indexed else 0
            for term_hash, is_indexed in zip(term_hashes.tolist(), is_present.tolist(), strict=True)
        ]

    def match_terms(self, query: TermQuery) -> list[TermImpacts]:
        """Return the impacts of each term of `query`, including those of its alternatives."""
        terms = list(map(self.compute_impacts, hash_terms(query.weights).tolist()))
        return [
            self._merge_alternatives(impacts, query.alternatives[term])
            if term in query.alternatives
            else impacts
            for term, impacts in zip(query.weights, terms, strict=True)
        ]

    def _merge_alternatives(self, term: TermImpacts, alternatives: Sequence[Sequence[str]]) -> TermImpacts:
        """Extend `term` to the slots that contain all terms of one of `alternatives`."""
        dense_impacts = np.zeros(len(self.visible_mask), np.float32)
        dense_impacts[term.slots] = term.impacts
        for alternative in alternatives:
            parts = [self.compute_impacts(term_hash) for term_hash in hash_terms(alternative).tolist()]
            slots = min((part.slots for part in parts), key=len)
            impacts = _ALTERNATIVE_FACTOR * np.min([part.get_impacts(slots) for part in parts], axis=0)
            dense_impacts[slots] = np.maximum(dense_impacts[slots], impacts)
        slots = np.flatnonzero(dense_impacts).astype(np.int32)
        return TermImpacts(slots, dense_impacts[slots], float(dense_impacts.max(initial=0)))

    @cached_property
    def mean_length(self) -> float:
        return max(1, int(self._lengths.sum(where=self.visible_mask))) / max(1, self.visible_count)


@dataclass(frozen=True)
class KeywordQuery:
    """A query's terms in one corpus, ordered by ascending document frequency."""

    slot_count: int
    terms: list[TermImpacts]
    weights: list[float]
    # As in `TermWeights`.
    coverage_weights: Scores

    def find_top_slots(self, limit: int) -> tuple[Slots, Scores]:
        """Return the `limit` best slots and all that tie with them, unordered, with their scores.

        This is MaxScore: once the remaining terms cannot lift an unscored slot above the threshold, their
        posting lists are only probed for the remaining candidates. The result is exact.
        """
        scores = np.zeros(self.slot_count, np.float32)
        max_scores = [weight * term.max_impact for weight, term in zip(self.weights, self.terms, strict=True)]
        # The margin prevents float32 rounding from pruning a slot that belongs in the result.
        upper_bounds = np.cumsum(max_scores[::-1])[::-1] * 1.001 + 1e-4 * sum(max_scores)
        threshold, candidates, sampled_slots = 0.0, None, _NO_IMPACTS.slots
        for term, weight, upper_bound in zip(self.terms, self.weights, upper_bounds.tolist(), strict=True):
            if candidates is None and len(term.slots) > _MAX_UNPRUNED_POSTINGS:
                threshold = max(threshold, _get_nth_highest(scores.take(sampled_slots), limit))
                if upper_bound < threshold:
                    candidates = np.flatnonzero(scores >= threshold - upper_bound).astype(np.int32)
            if candidates is None:
                np.add.at(scores, term.slots, weight * term.impacts)
                sampled_slots = term.slots[:_MAX_UNPRUNED_POSTINGS] if len(term.slots) else sampled_slots
            else:
                candidates = candidates[scores.take(candidates) >= threshold - upper_bound]
                scores[candidates] += weight * term.get_impacts(candidates)
                threshold = max(threshold, _get_nth_highest(scores.take(candidates), limit))
        if candidates is None:
            threshold = max(threshold, _get_nth_highest(scores.take(sampled_slots), limit))
            candidates = np.flatnonzero(scores >= threshold if threshold else scores > 0).astype(np.int32)
        candidate_scores = scores.take(candidates)
        is_top = candidate_scores >= _get_nth_highest(candidate_scores, limit)
        return candidates[is_top], candidate_scores[is_top]

    def score_slots(self, slots: Slots) -> Scores:
        """Return three rows for `slots`: the BM25+ score, and the coverage by each column of `coverage_weights`."""
        result = np.zeros((3, len(slots)), np.float32)
        for start in range(0, len(self.terms), _TERMS_PER_BATCH):
            contributions = self._compute_contributions(slots, slice(start, start + _TERMS_PER_BATCH))
            # A sum over the first axis adds the terms in order, so it rounds as `find_top_slots` does.
            contributions[0] += result
            contributions.sum(axis=0, out=result)
        return result

    def _compute_contributions(self, slots: Slots, batch: slice) -> Scores:
        """Return what each term in `batch` adds to the result of `score_slots`."""
        terms = self.terms[batch]
        found_slots = np.full((len(terms), len(slots)), -1, np.int32)
        contributions = np.zeros((len(terms), 3, len(slots)), np.float32)
        # Only the lookups run per term, since a long query has a thousand.
        for row, term in enumerate(terms):
            if len(term.slots):
                indices = term.slots.searchsorted(slots)
                found_slots[row] = term.slots.take(indices, mode="clip")
                contributions[row, 0] = term.impacts.take(indices, mode="clip")
        contributions[:, 0] *= np.array(self.weights[batch], np.float32)[:, None]
        contributions[:, 1:] = self.coverage_weights[batch, :, None]
        contributions *= (found_slots == slots)[:, None]
        return contributions


def _get_nth_highest(scores: Scores, rank: int) -> float:
    return float(np.partition(scores, -rank)[-rank]) if len(scores) >= rank else 0.0
