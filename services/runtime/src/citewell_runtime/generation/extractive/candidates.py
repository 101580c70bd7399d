"""The passages that may answer a question, and the text by which the reranker and the verifier score each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from citewell_common.text.analysis import normalize_text
from citewell_common.text.links import strip_link_urls
from citewell_contracts.gateway.inference import ANSWER_VERIFIER_INSTANCE, RerankRequest
from citewell_contracts.knowledge.candidates import Candidates, HitSignals
from citewell_contracts.knowledge.passages import Hit
from citewell_runtime.generation.extractive.question import Question

CANDIDATE_COUNT = 12
# How many segments on each side of a selected candidate its unit may reach into.
NEIGHBOR_DISTANCE = 2
# Reranking takes much of an answer's time, so only candidates that search finds plausible are scored.
_MIN_RERANKED_COUNT, _MAX_RERANKED_COUNT = 2, 8
_MIN_RERANKED_FUSION_RATIO = 0.6
# In UTF-8 bytes, which gives English and Chinese a similar number of tokens.
_MAX_RERANK_TEXT_BYTES, _MAX_VERIFIER_TEXT_BYTES = 900, 700
_MAX_SCORED_HEADING_LENGTH, _MAX_SCORED_QUERY_LENGTH = 150, 600
_MARKUP_PATTERN = re.compile(r"^ *(?:```.*|[-*•]|\d+[.)])(?= |$)", re.MULTILINE)
# A line of a table of contents: a title with dot leaders and a page number.
_CONTENTS_LINE_PATTERN = re.compile(r".*(?:[.…] ?){4}\d+")


@dataclass
class Candidate:
    hit: Hit
    signals: HitSignals
    # The position in the search result, from 0.
    search_rank: int
    # The question's terms in the heading, and in the heading or the text.
    heading_terms: frozenset[str]
    matched_terms: frozenset[str]
    # From 0 to 1. None if the model did not score the candidate.
    rerank_score: float | None = None
    verifier_score: float | None = None
    # The probability that this is the best candidate.
    probability: float = 0

    @property
    def model_score(self) -> float | None:
        """The last model's score. Once the reranker has chosen what to verify, its score adds nothing."""
        return self.rerank_score if self.verifier_score is None else self.verifier_score


def build_candidates(question: Question, result: Candidates) -> list[Candidate]:
    """Return the hits of `result` in search order, without duplicates and without those that state nothing."""
    candidates: dict[str, Candidate] = {}
    for hit, signals in zip(result.hits, result.signals, strict=True):
        text = strip_link_urls(hit.text)
        key = " ".join(normalize_text(f"{hit.locator.headings} {text}").split())
        if key not in candidates and _has_statement(hit):
            heading_terms = question.match_terms(f"{get_document_name(hit)}\n{signals.context}")
            matched_terms = heading_terms | question.match_terms(text)
            candidates[key] = Candidate(hit, signals, len(candidates), heading_terms, matched_terms)
    return list(candidates.values())


def select_candidates_to_rerank(candidates: list[Candidate]) -> list[Candidate]:
    min_score = _MIN_RERANKED_FUSION_RATIO * candidates[0].signals.fusion_score
    return [
        candidate
        for index, candidate in enumerate(candidates[:_MAX_RERANKED_COUNT])
        if index < _MIN_RERANKED_COUNT or candidate.signals.fusion_score >= min_score
    ]


def _build_rerank_text(question: Question, candidate: Candidate) -> str:
    """Return the heading path and the plain text. A long text is cut to a window around its matched part."""
    hit = candidate.hit
    text, matched_text = (_to_plain_text(part).encode() for part in (hit.text, hit.matched_text))
    center = max(text.find(matched_text), 0) + min(len(matched_text), _MAX_RERANK_TEXT_BYTES) // 2
    start = max(0, min(center - _MAX_RERANK_TEXT_BYTES // 2, len(text) - _MAX_RERANK_TEXT_BYTES))
    heading = _build_heading(question, candidate, candidate.signals.context)
    return f"{heading}\n{text[start : start + _MAX_RERANK_TEXT_BYTES].decode(errors='ignore')}"


def _build_verifier_text(question: Question, candidate: Candidate) -> str:
    """Return only two heading levels and the matched part, since the verifier is four times as slow."""
    heading = _build_heading(question, candidate, " > ".join(candidate.signals.context.split(" > ")[-2:]))
    text = _to_plain_text(candidate.hit.matched_text).encode()[:_MAX_VERIFIER_TEXT_BYTES]
    return f"{heading}: {text.decode(errors='ignore')}"


def _build_heading(question: Question, candidate: Candidate, path: str) -> str:
    """Return the end of `path`, after the document's name if only that has a term of `question`."""
    heading, name = path[-_MAX_SCORED_HEADING_LENGTH:], get_document_name(candidate.hit)
    if heading and question.match_terms(name) <= question.match_terms(f"{heading}\n{candidate.hit.text}"):
        return heading
    return " > ".join(filter(None, (name, heading)))


def build_scoring_request(
    instance_id: str, question: Question, candidates: Sequence[Candidate]
) -> RerankRequest:
    """Build the request for the reranker's or the verifier's scores of `candidates`."""
    build_text = _build_verifier_text if instance_id == ANSWER_VERIFIER_INSTANCE else _build_rerank_text
    return RerankRequest(
        instance_id=instance_id,
        query=question.analysis.text[-_MAX_SCORED_QUERY_LENGTH:],
        documents=[build_text(question, candidate) for candidate in candidates],
    )


def _to_plain_text(text: str) -> str:
    return " ".join(_MARKUP_PATTERN.sub("", strip_link_urls(text)).split())


def get_document_name(hit: Hit) -> str:
    return re.sub(r"^.*/|\.\w+$", "", hit.file_name).replace("_", " ")


def _has_statement(hit: Hit) -> bool:
    """Return whether `hit` has a line that is not a heading, a list number or part of a table of contents."""
    headings = {hit.title, *(hit.locator.headings or ())}
    return any(
        re.search(r"\w", _MARKUP_PATTERN.sub("", line))
        for line in map(str.strip, hit.text.split("\n"))
        if line not in headings and not _CONTENTS_LINE_PATTERN.fullmatch(line)
    )
