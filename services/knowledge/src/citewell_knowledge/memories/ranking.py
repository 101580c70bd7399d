"""Ranks candidate memories, and decides whether a query is related to any of them, without I/O.

The weights are from logistic regressions on three conversations of LoCoMo and on benchmarks/recall_questions.tsv.
"""

import calendar
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from citewell_common.text.analysis import extract_index_terms, extract_names
from citewell_knowledge.memories.candidates import Candidate, extract_ascii_words, is_first_person
from citewell_knowledge.memories.periods import Period
from citewell_knowledge.retrieval.signals import Floats, KeywordSignals

Features = dict[str, Floats]

_MIN_DIALOGUE_CANDIDATES = 30
_MIN_DIALOGUE_FRACTION = 0.3
_ADDRESS_WORDS = extract_ascii_words("you your")
_ADDRESS_PATTERN = re.compile("[?？你]")
_TIME_QUESTION_PATTERN = re.compile(
    r"^(?:when|how long|(?:in )?(?:which|what) (?:year|month|day|date))\b|什么时候|何时|多久|哪[年天]",
    re.IGNORECASE,
)
_TIME_WORDS = extract_ascii_words(
    "yesterday today tomorrow tonight ago recently last next since week weekend month year years "
    + " ".join([*calendar.day_name, *map(str, range(1900, 2100))])
)
_CHINESE_TIME_PATTERN = re.compile("[昨今明前]天|[上下]个?[周月]|[去今明]年|最近")
# People report an event in the days after it.
_REPORTING_DELAY = timedelta(days=8)

_NOTE_WEIGHTS = {"fusion": 4.0, "in_period": 1.0, "after_period": 0.3}
_DIALOGUE_WEIGHTS = {
    "in_period": 2.8,
    "after_period": 1.0,
    "precedes": 1.2,
    "follows": 0.7,
    "follows_reply": 1.9,
    "answers": 2.2,
    "day": 2.3,
    "fusion": 0.2,
    "similarity": 0.8,
    "lexical": 2.4,
    "coverage": 1.4,
    "speaker": 0.9,
    "length": 0.6,
    "question": -0.7,
    "first_person": 0.8,
    "time": 0.5,
    "asked_time": 2.1,
}
# The bias is 0.5 above its fitted value, because a missed memory is worse than an irrelevant one.
_RELATEDNESS_WEIGHTS = {
    "bias": 2.36,
    "relevance": 2.17,
    "similarity": 1.41,
    "coverage": -2.29,
    "unmatched_weight": -1.01,
    "unknown_name": -2.3,
    "speaker": 2.89,
    "size": -1.0,
}


@dataclass(frozen=True)
class RankingInput:
    query: str
    period: Period | None
    # The search's hits come first, in its order. Neighbors and memories of the period follow.
    candidates: Sequence[Candidate]
    hit_count: int
    # Maps a candidate's id and an offset of -1, 1 or 2 to the id of the memory at that offset.
    neighbor_ids: Mapping[tuple[str, int], str]
    keyword: KeywordSignals
    # The terms of the query that no memory contains, with their fractions of its weight.
    unmatched_terms: Mapping[str, float]
    is_dialogue: bool


def is_dialogue(hits: Sequence[Candidate]) -> bool:
    """Return whether `hits` are turns of conversations, which depend on adjacent turns as separate notes do not."""
    address_count = sum(
        bool(hit.body_words & _ADDRESS_WORDS or _ADDRESS_PATTERN.search(hit.text)) for hit in hits
    )
    return len(hits) >= _MIN_DIALOGUE_CANDIDATES and address_count >= _MIN_DIALOGUE_FRACTION * len(hits)


def score_candidates(ranking: RankingInput) -> Floats:
    """Return each candidate's log-odds of being the evidence, up to a constant."""
    features = _compute_features(ranking)
    weights = _DIALOGUE_WEIGHTS if ranking.is_dialogue else _NOTE_WEIGHTS
    return np.asarray(np.array(list(weights.values())) @ np.array([features[name] for name in weights]))


def _compute_features(ranking: RankingInput) -> Features:
    candidates, period = ranking.candidates, ranking.period
    features: Features = {"fusion": np.array([candidate.fusion_score for candidate in candidates])}
    bounds = (period.start, period.end, period.end + _REPORTING_DELAY) if period else None
    for index, name in enumerate(("in_period", "after_period")):
        flags = [
            bounds is not None and bounds[index] <= item.stated_at < bounds[index + 1] for item in candidates
        ]
        features[name] = np.array(flags, float)
    return features | _compute_dialogue_features(ranking) if ranking.is_dialogue else features


def _compute_dialogue_features(ranking: RankingInput) -> Features:
    candidates, keyword = ranking.candidates, ranking.keyword
    similarity = np.array([candidate.similarity for candidate in candidates])
    similarity[ranking.hit_count :] = np.median(similarity[: ranking.hit_count])
    lexical = keyword.bm25_scores / max(float(keyword.bm25_scores.max()), 1e-9)
    strength = np.exp(2 * (lexical + similarity - (lexical + similarity).max()))
    texts = [candidate.body for candidate in candidates]
    has_time = np.array([_has_time_expression(candidate) for candidate in candidates], float)
    return _compute_context_features(ranking, strength) | {
        "similarity": similarity,
        "lexical": lexical,
        "coverage": keyword.coverage,
        "speaker": np.array(_match_speakers(ranking), float),
        "length": np.log1p([len(text) for text in texts]),
        "question": np.array([text.endswith(("?", "？")) for text in texts], float),
        "first_person": np.array([is_first_person(item.body, item.body_words) for item in candidates], float),
        "time": has_time,
        "asked_time": has_time * bool(_TIME_QUESTION_PATTERN.search(ranking.query)),
    }


def _has_time_expression(candidate: Candidate) -> bool:
    return not candidate.body_words.isdisjoint(_TIME_WORDS) or (
        not candidate.body.isascii() and bool(_CHINESE_TIME_PATTERN.search(candidate.body))
    )


def _compute_context_features(ranking: RankingInput, strength: Floats) -> Features:
    """Give each candidate the match `strength` of the turns around it, and of the best turn of its day."""
    candidates = ranking.candidates
    indices = {candidate.id: index for index, candidate in enumerate(candidates)}
    days = [candidate.stated_at.toordinal() for candidate in candidates]
    names = {-1: "precedes", 1: "follows", 2: "follows_reply"}
    features: Features = {name: np.zeros(len(candidates)) for name in (*names.values(), "answers")}
    for (anchor_id, offset), neighbor_id in ranking.neighbor_ids.items():
        anchor, neighbor = indices[anchor_id], indices[neighbor_id]
        if abs(days[anchor] - days[neighbor]) <= 1:
            features[names[offset]][neighbor] = strength[anchor]
            if offset == 1 and any(mark in candidates[anchor].text for mark in "?？"):
                features["answers"][neighbor] = strength[anchor]
    strength_by_day: dict[int, float] = {}
    for day, value in zip(days, strength.tolist(), strict=True):
        strength_by_day[day] = max(value, strength_by_day.get(day, 0))
    return features | {"day": np.array([strength_by_day[day] for day in days])}


def _match_speakers(ranking: RankingInput) -> list[bool]:
    words = set(re.findall("[a-z]+", ranking.query.lower()))
    return [candidate.speaker.lower() in words for candidate in ranking.candidates]


def _compute_query_features(ranking: RankingInput) -> dict[str, float]:
    hits, keyword = ranking.candidates[: ranking.hit_count], ranking.keyword
    relevance = min(max(1e-3, *(hit.relevance for hit in hits)), 1 - 1e-3)
    name_terms = extract_index_terms(" ".join(extract_names(ranking.query))).split()
    return {
        "bias": 1,
        "relevance": math.log(relevance / (1 - relevance)),
        "similarity": max(hit.similarity for hit in hits),
        "coverage": float(keyword.word_coverage.max()),
        "unmatched_weight": sum(ranking.unmatched_terms.values()),
        # A note may apply to a request about a new place or person, such as a seat preference to a flight.
        "unknown_name": ranking.is_dialogue and any(term in ranking.unmatched_terms for term in name_terms),
        "speaker": ranking.is_dialogue
        and sum(_match_speakers(ranking)) >= _MIN_DIALOGUE_FRACTION * len(hits),
        # The best of more memories matches better by chance.
        "size": math.log(min(max(keyword.segment_count, 5), 1000) / 30),
    }


def estimate_relatedness(ranking: RankingInput) -> float:
    """Return the log-odds that the query is about anything in the memories."""
    features = _compute_query_features(ranking)
    return sum(weight * features[name] for name, weight in _RELATEDNESS_WEIGHTS.items())
