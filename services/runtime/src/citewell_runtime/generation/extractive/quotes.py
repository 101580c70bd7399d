"""Turns selected candidates into the Markdown quotes of an answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from citewell_contracts.knowledge.candidates import Neighbors
from citewell_contracts.knowledge.passages import Hit
from citewell_runtime.generation.extractive.candidates import Candidate, get_document_name
from citewell_runtime.generation.extractive.markdown import format_heading, format_unit
from citewell_runtime.generation.extractive.selection import Selection
from citewell_runtime.generation.extractive.units import Unit, build_unit
from citewell_runtime.generation.extractive.versions import get_version, is_other_version, is_superseded

_MAX_ANSWER_LENGTH = 1200
# Reserved for bold, fences, bullets and citation markers.
_MARKUP_LENGTH = 50
_MAX_UNIT_LENGTH, _MAX_FIRST_UNIT_LENGTH, _MIN_UNIT_LENGTH = 1100, 700, 200


@dataclass(frozen=True)
class Quote:
    # Markdown, to which the citation markers of `hits` are appended.
    text: str
    hits: list[Hit]


def build_quotes(selection: Selection, neighbors: Neighbors, max_count: int = 2) -> list[Quote]:
    """Quote the selected candidates. One is left out if it repeats an earlier one or there is no room for it."""
    quotes: list[Quote] = []
    previous_heading = ""
    candidates = selection.selected[:max_count]
    for candidate in candidates:
        heading = _format_candidate_heading(candidate, selection.ranked)
        shown_heading = "" if heading == previous_heading else heading
        remaining_length = _MAX_ANSWER_LENGTH - sum(len(quote.text) for quote in quotes) - len(shown_heading)
        if remaining_length < _MIN_UNIT_LENGTH:
            break
        score_text = partial(selection.question.score_sentence, heading_terms=candidate.heading_terms)
        is_last = candidate is candidates[-1]
        max_length = min(
            remaining_length - _MARKUP_LENGTH, _MAX_UNIT_LENGTH if is_last else _MAX_FIRST_UNIT_LENGTH
        )
        unit = build_unit(
            candidate.hit, _remove_quoted(neighbors, quotes, candidate.hit), score_text, max_length
        )
        if shown_heading or not _is_quoted(unit, quotes):
            # The lines after the heading path are a table's header or caption.
            table_header = candidate.signals.context.partition("\n")[2]
            quotes.append(Quote(shown_heading + format_unit(unit, table_header), unit.hits))
            previous_heading = heading
    return quotes


def _remove_quoted(neighbors: Neighbors, quotes: Sequence[Quote], hit: Hit) -> Neighbors:
    """Return `neighbors` without the segments of `quotes`, except `hit`, so that no unit repeats another."""
    quoted_uris = {quoted_hit.source_uri for quote in quotes for quoted_hit in quote.hits} - {hit.source_uri}
    indexes = [index for index, segment in enumerate(neighbors.hits) if segment.source_uri not in quoted_uris]
    hits, positions = [neighbors.hits[i] for i in indexes], [neighbors.positions[i] for i in indexes]
    return Neighbors(hits=hits, positions=positions, evidence=neighbors.evidence)


def _is_quoted(unit: Unit, quotes: Sequence[Quote]) -> bool:
    sentence = unit.text[slice(*unit.decisive_span)].strip().removeprefix("- ")
    return any(sentence in quote.text for quote in quotes)


def _format_candidate_heading(candidate: Candidate, ranked: Sequence[Candidate]) -> str:
    """Format the heading path. If other versions of the document exist, add this one's date or status."""
    hit = candidate.hit
    has_versions = any(is_other_version(hit, other.hit) for other in ranked)
    labels = [
        get_version(hit) if has_versions else "",
        str(hit.metadata["status"]) if is_superseded(hit) else "",
    ]
    path = [hit.title or "", hit.locator.sheet or "", *(hit.locator.headings or ())]
    return format_heading(path if any(path) else [get_document_name(hit)], ", ".join(filter(None, labels)))
