"""The signals from which candidates are ranked and a confidence is computed. `weights.json` has their weights."""

import math
import re
import statistics
from collections.abc import Sequence

from citewell_common.text.analysis import is_han_character, normalize_text
from citewell_common.text.links import strip_link_urls
from citewell_runtime.generation.anaphora import has_anaphora
from citewell_runtime.generation.extractive.candidates import CANDIDATE_COUNT, Candidate, get_document_name
from citewell_runtime.generation.extractive.question import YEAR_PATTERN, Question, extract_term_set
from citewell_runtime.generation.extractive.versions import is_superseded

Features = dict[str, float]

_MAX_LOGIT = 9.0
_TOP_COUNT = 6
# Each pair matches a normalized question that asks for a kind of value, and a text that has one.
_QUANTITY_PATTERNS = (
    re.compile(r"\bhow (?:many|much|long|far|old)\b|\bwhat (?:time|percent)|多少|几|多[久长大]"),
    re.compile(
        r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen|\w+ty|half|hundred)\b|[二两三四五六七八九十百千万半]"
    ),
)
_PRICE_PATTERNS = (
    re.compile(r"\bhow much\b.{0,80}\bcost|\bprice of\b|多少钱|价格|收费"),
    re.compile(r"[$€£¥%元]|\b(?:dollar|euro|pound|usd|eur|free|cost|price|fee)|免费|价|费用|工资"),
)
# The models give conversational questions lower scores than search queries, also when they are answered.
_FIRST_PERSON_PATTERN = re.compile(r"\b(?:i|me|my|we|our)\b|我", re.IGNORECASE)
_YES_NO_PATTERN = re.compile(
    r"(?:^|[.,] )(?:am|are|can|do|does|if|is|should|will)\b|吗|(.)不\1|不\W*$", re.IGNORECASE
)


def compute_ranking_features(question: Question, candidates: Sequence[Candidate]) -> list[Features]:
    """Describe how well each of `candidates` matches, compared with the others."""
    best_fusion_score = max(candidate.signals.fusion_score for candidate in candidates)
    return [_describe_candidate(question, candidate, best_fusion_score) for candidate in candidates]


def _describe_candidate(question: Question, candidate: Candidate, best_fusion_score: float) -> Features:
    features = {
        "fusion_ratio": candidate.signals.fusion_score / best_fusion_score if best_fusion_score > 0 else 1,
        "log_search_rank": math.log1p(candidate.search_rank),
        "similarity": _get_similarity(candidate),
        "missing_rarity": _get_missing_fraction(question, candidate.matched_terms),
        "log_length": math.log(min(len(candidate.hit.text), 600) + 20),
        "is_superseded": is_superseded(candidate.hit),
        **compute_entity_features(question, [candidate]),
    }
    if candidate.model_score is not None:
        features["model_logit"] = _to_logit(candidate.model_score)
    return features


def compute_entity_features(question: Question, candidates: Sequence[Candidate]) -> Features:
    """Describe which of the question's names, years, codes and numbered items none of `candidates` has."""
    matched_terms = frozenset().union(*(candidate.matched_terms for candidate in candidates))
    texts = [f"{c.hit.file_name} {c.signals.context} {c.hit.text}" for c in candidates]
    missing_names = [word for word in question.words if word.is_name and not word.terms <= matched_terms]
    years = set(YEAR_PATTERN.findall(" ".join(texts)))
    # A year in the metadata can confirm the question's, but may also be only that of the file's creation.
    years |= question.years.intersection(YEAR_PATTERN.findall(str([c.hit.metadata for c in candidates])))
    return {
        "lacks_name": bool(missing_names),
        "base_lacks_name": any(word.absence for word in missing_names),
        "has_other_year": bool(years and question.years) and years.isdisjoint(question.years),
        "lacks_code": not question.codes <= matched_terms,
        "names_other_item": all(map(question.names_other_item, texts)),
        "names_other_topic": all(
            question.names_other_topic(c.signals.context, c.hit.text) for c in candidates
        ),
    }


def compute_confidence_features(
    question: Question, ranked: Sequence[Candidate], selected: Sequence[Candidate]
) -> Features:
    """Describe how likely `selected`, which are among the `ranked` candidates, answer the question."""
    best = ranked[0]
    matched_terms = frozenset().union(*(candidate.matched_terms for candidate in selected))
    # A word that is nowhere in the knowledge base is often a paraphrase. One that is elsewhere in it is not.
    missing_rarities = [
        rarity * (1 - word.absence)
        for word, rarity in zip(question.words, question.list_missing_rarities(matched_terms), strict=True)
    ]
    title, _, section_path = best.signals.context.partition(" > ")
    section_terms = question.match_terms(section_path)
    features = {
        "bias": 1.0,
        "log_probability": math.log(max(sum(candidate.probability for candidate in selected), 0.01)),
        "similarity": _get_similarity(best),
        "max_missing_rarity": max(missing_rarities, default=0),
        # A title that matches shows only that the document is on the question's subject.
        "title_coverage": question.sum_weights(question.match_terms(title) - section_terms),
        "fusion_lead": _get_fusion_lead(best, ranked),
        "section_coverage": question.sum_weights(section_terms),
        "lacks_quantity": _lacks_expected_value(question, selected, _QUANTITY_PATTERNS),
        "lacks_price": _lacks_expected_value(question, selected, _PRICE_PATTERNS),
        # Candidates from many files suggest that no document treats the subject at length.
        "file_fraction": len({candidate.hit.file_id for candidate in ranked[:_TOP_COUNT]})
        / len(ranked[:_TOP_COUNT]),
        "is_first_person": bool(_FIRST_PERSON_PATTERN.search(question.text)),
        # As in "How much does it cost?", which any passage with a price would match.
        "lacks_subject": len(question.words) < 2 and has_anaphora(question.text),
        "is_document_name": extract_term_set(question.text) == extract_term_set(get_document_name(best.hit)),
        "is_yes_no": bool(_YES_NO_PATTERN.search(question.text)),
        "is_chinese": any(map(is_han_character, question.text)),
        **compute_entity_features(question, selected),
    }
    # With few competitors a lead says little, so the absolute scores must count for more.
    sparsity = max(0, 1 - len(ranked) / CANDIDATE_COUNT)
    features |= {"sparsity": sparsity, "sparse_similarity": sparsity * _get_similarity(best)}
    if best.model_score is None:
        coverage = question.sum_weights(matched_terms)
        return features | {
            "relevance": best.hit.score,
            "coverage": coverage,
            "sparse_coverage": sparsity * coverage,
        }
    logit = _to_logit(best.model_score)
    return features | {"model_logit": logit, "sparse_model_logit": sparsity * logit}


def _lacks_expected_value(
    question: Question, selected: Sequence[Candidate], patterns: tuple[re.Pattern[str], re.Pattern[str]]
) -> bool:
    question_pattern, value_pattern = patterns
    has_value = any(
        value_pattern.search(normalize_text(strip_link_urls(candidate.hit.text))) for candidate in selected
    )
    return not has_value and bool(question_pattern.search(normalize_text(question.text)))


def _get_fusion_lead(best: Candidate, candidates: Sequence[Candidate]) -> float:
    """Return how far `best` outscores the lower half of the search result. 1 means half of the top score."""
    scores = sorted(candidate.signals.fusion_score for candidate in candidates)
    lower_mean = statistics.fmean(scores[: max(1, len(scores) // 2)])
    return 2 * (best.signals.fusion_score - lower_mean) / scores[-1] if scores[-1] > 0 else 0


def _to_logit(probability: float) -> float:
    margin = 1 / (1 + math.exp(_MAX_LOGIT))
    probability = min(max(probability, margin), 1 - margin)
    return math.log(probability / (1 - probability))


def _get_similarity(candidate: Candidate) -> float:
    """Return the calibrated vector similarity. Without vectors, the relevance is on a similar scale."""
    similarity = candidate.signals.similarity
    return candidate.hit.score if similarity is None else similarity


def _get_missing_fraction(question: Question, matched_terms: frozenset[str]) -> float:
    total_rarity = sum(word.rarity for word in question.words)
    return sum(question.list_missing_rarities(matched_terms)) / total_rarity if total_rarity else 0
