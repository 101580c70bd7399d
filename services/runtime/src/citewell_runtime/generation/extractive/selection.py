"""Ranks the candidates of one question, and selects the one or two that answer it."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from citewell_common.text.frequency import is_english
from citewell_contracts.runtime.answers import Calibration
from citewell_runtime.generation.extractive import features
from citewell_runtime.generation.extractive.calibration import Weights
from citewell_runtime.generation.extractive.candidates import Candidate
from citewell_runtime.generation.extractive.question import Question
from citewell_runtime.generation.extractive.versions import get_recency, is_other_version, is_superseded

# A second candidate is quoted if its probability is at least this fraction of the first one's.
_MIN_SECOND_RATIO = 0.3
# It needs less if it has this fraction of the question that the first one lacks, as with two facts.
_MIN_NEW_COVERAGE, _MIN_COMPLEMENT_RATIO = 0.25, 0.1
_MAX_VERSION_SCORE_GAP = 0.3
# The verifier is slow, so it scores only the best candidates, until their probabilities reach this sum.
_MIN_VERIFIED_COUNT, _MAX_VERIFIED_COUNT, _VERIFIED_PROBABILITY = 2, 4, 0.7
# Passages in other languages are skipped if they are at most this probable. Otherwise nothing is verified.
_MAX_NON_ENGLISH_PROBABILITY = 0.1


@dataclass(frozen=True)
class Selection:
    question: Question
    # All candidates, best first.
    ranked: list[Candidate]
    selected: list[Candidate]
    confidence: float
    calibration: Calibration
    threshold: float

    @property
    def is_confident(self) -> bool:
        return bool(self.selected) and self.confidence >= self.threshold


def get_best_confidence(selections: Sequence[Selection]) -> float:
    return max((selection.confidence for selection in selections), default=0)


def get_calibration(candidates: list[Candidate]) -> Calibration:
    if any(candidate.verifier_score is not None for candidate in candidates):
        return Calibration.VERIFIER
    is_reranked = any(candidate.rerank_score is not None for candidate in candidates)
    return Calibration.RERANKER if is_reranked else Calibration.SEARCH


def list_contenders(candidates: list[Candidate]) -> list[Candidate]:
    """Return the candidates that the last model scored, or all of them if no model did."""
    return (
        [candidate for candidate in candidates if candidate.verifier_score is not None]
        or [candidate for candidate in candidates if candidate.rerank_score is not None]
        or candidates
    )


def select_candidates_to_verify(question: Question, ranked: list[Candidate]) -> list[Candidate]:
    """Return the first of the reranked and `ranked` candidates, or [] unless they and `question` are in English."""
    contenders = list_contenders(ranked)
    totals = list(accumulate(candidate.probability for candidate in contenders))
    count = min(max(bisect_left(totals, _VERIFIED_PROBABILITY) + 1, _MIN_VERIFIED_COUNT), _MAX_VERIFIED_COUNT)
    non_english = [item for item in contenders[:count] if not is_english(item.hit.matched_text)]
    non_english_probability = sum(item.probability for item in non_english)
    if not is_english(question.analysis.text) or non_english_probability > _MAX_NON_ENGLISH_PROBABILITY:
        return []
    return [candidate for candidate in contenders[:count] if candidate not in non_english]


def select_answer(question: Question, candidates: list[Candidate], weights: Weights) -> Selection:
    """Select among `candidates`, which are not empty. Those that are no contenders keep their order."""
    ranked = rank_candidates(question, candidates, weights)
    selected = select_candidates(question, ranked)
    confidence = weights.compute_confidence(features.compute_confidence_features(question, ranked, selected))
    return Selection(question, ranked, selected, confidence, get_calibration(candidates), weights.threshold)


def rank_candidates(question: Question, candidates: list[Candidate], weights: Weights) -> list[Candidate]:
    """Set the contenders' probabilities, and return all `candidates`, best first."""
    contenders = list_contenders(candidates)
    probabilities = weights.compute_probabilities(features.compute_ranking_features(question, contenders))
    for candidate in candidates:
        candidate.probability = 0
    for candidate, probability in zip(contenders, probabilities, strict=True):
        candidate.probability = probability
    return sorted(candidates, key=lambda candidate: -candidate.probability)


def select_candidates(question: Question, ranked: list[Candidate]) -> list[Candidate]:
    return _select_versions(question, ranked) or [ranked[0], *_find_second(question, ranked)]


def _select_versions(question: Question, ranked: list[Candidate]) -> list[Candidate]:
    """If the best candidate has a newer version, return that first. An old one follows unless it is superseded."""
    best = ranked[0]
    # A dated series, such as minutes, has the same names and headings, but its other parts match much worse.
    versions = [
        candidate
        for candidate in ranked
        if candidate.hit.score >= best.hit.score - _MAX_VERSION_SCORE_GAP
        and is_other_version(best.hit, candidate.hit)
    ]
    if not versions:
        return []
    newest = max(best, *versions, key=lambda candidate: get_recency(candidate.hit))
    if newest is best or question.years:
        return [best]
    return [newest] if is_superseded(best.hit) else [newest, best]


def _find_second(question: Question, ranked: list[Candidate]) -> list[Candidate]:
    best = ranked[0]
    best_gaps = features.compute_entity_features(question, [best])
    for candidate in ranked[1:3]:
        is_complement = (
            question.sum_weights(candidate.matched_terms - best.matched_terms) >= _MIN_NEW_COVERAGE
        )
        min_ratio = _MIN_COMPLEMENT_RATIO if is_complement else _MIN_SECOND_RATIO
        gaps = features.compute_entity_features(question, [candidate])
        is_other_entity = any(gaps[name] > best_gaps[name] for name in gaps)
        if (
            candidate.probability >= min_ratio * best.probability
            and not is_other_entity
            and not is_superseded(candidate.hit)
        ):
            return [candidate]
    return []
