"""Groups the spans of one region into paragraphs, and into borderless tables where they are aligned."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_knowledge.parsers.characters import is_unspaced_script
from citewell_knowledge.parsers.layout.code_blocks import format_code, split_code_runs
from citewell_knowledge.parsers.layout.geometry import (
    BULLETS,
    CHECKED_BOX,
    UNCHECKED_BOX,
    Line,
    RuledTable,
    Ruling,
    Span,
    group_into_bands,
    group_into_lines,
    merge_spans,
    unwrap_lines,
)
from citewell_knowledge.parsers.layout.table_detection import find_table_ranges
from citewell_knowledge.parsers.layout.table_rows import build_aligned_rows
from citewell_knowledge.parsers.rows import Row

SENTENCE_TERMINATORS = tuple('.!?:。！？：”"')
_LIST_ITEM_START_PATTERN = re.compile(
    rf"[{BULLETS}]|(?:[*–-]|\(?(?:\d{{1,2}}|[a-z])[.)]|\[\d+\])\s|[（(]?[\d一二三四五六七八九十]+[、）]"
)
CHECK_BOXES = (CHECKED_BOX, UNCHECKED_BOX)


@dataclass(slots=True)
class Paragraph:
    text: str
    font_size: float
    is_bold: bool
    line_count: int
    # The position of the first line, which orders the paragraph relative to pictures.
    top: float = float("-inf")
    right: float = float("inf")
    is_code: bool = False


# A paragraph or a table.
Element = Paragraph | list[Row]


def iter_elements(region: list[Span], rulings: Sequence[Ruling]) -> Iterator[Element]:
    """Yield the paragraphs and tables of `region` from top to bottom. `rulings` are horizontal."""
    bands = group_into_bands(region)
    if all(len(band) == 1 for band in bands):
        yield from _iter_band_elements(bands)
        return
    spans_by_cell = _merge_wrapped_cells(region, bands)
    bands = group_into_bands(spans_by_cell)
    end = 0
    for indexes in find_table_ranges([Line(band) for band in bands], rulings):
        yield from _iter_band_elements(bands[end : indexes.start])
        end = indexes.stop
        spans = [span for index in indexes for cell in bands[index] for span in spans_by_cell[cell]]
        yield build_aligned_rows(group_into_lines(spans), rulings)
    yield from _iter_band_elements(bands[end:])


def _iter_band_elements(bands: list[list[Span]]) -> Iterator[Element]:
    """Yield the paragraphs and the ruled tables of `bands`."""
    lines: list[Span] = []
    for band in bands:
        if text_spans := [span for span in band if not isinstance(span, RuledTable)]:
            lines += [_merge_line(line) for line in group_into_bands(text_spans)]
        for table in (span for span in band if isinstance(span, RuledTable)):
            yield from _iter_paragraphs(lines)
            lines = []
            yield table.rows
    yield from _iter_paragraphs(lines)


def _merge_line(spans: list[Span]) -> Span:
    return spans[0] if len(spans) == 1 else merge_spans(spans, " ".join(span.text for span in spans))


def _merge_wrapped_cells(region: list[Span], bands: list[list[Span]]) -> dict[Span, list[Span]]:
    """Merge consecutively drawn, vertically adjacent lines that have text next to them, keyed by the result."""
    band_by_span = {span: band for band in bands for span in band}
    runs = [[region[0]]]
    for upper, lower in pairwise(region):
        if _is_wrapped_line(upper, lower, band_by_span):
            runs[-1].append(lower)
        else:
            runs.append([lower])
    spans: dict[Span, list[Span]] = {}
    y_centers = sorted(span.center_y for span in region)
    for run in runs:
        has_neighbors = bisect(y_centers, run[-1].bottom) - bisect(y_centers, run[0].top) > len(run)
        if len(run) > 1 and has_neighbors and not _is_table_column(run, band_by_span):
            spans[merge_spans(run, unwrap_lines([span.text for span in run]))] = run
        else:
            spans |= {span: [span] for span in run}
    return spans


def _is_table_column(run: list[Span], band_by_span: dict[Span, list[Span]]) -> bool:
    """Return whether each line shares its baseline with another span, as in a table drawn column by column."""
    return len(run) > 2 and all(
        sum(abs(other.bottom - span.bottom) < 1 for other in band_by_span[span]) > 1 for span in run
    )


def _is_wrapped_line(upper: Span, lower: Span, band_by_span: dict[Span, list[Span]]) -> bool:
    if not (upper.text and lower.text and _has_same_style(upper, lower)) or upper.measure_overlap(lower) <= 0:
        return False
    if not -0.3 * upper.font_size < lower.top - upper.bottom < 0.65 * upper.font_size:
        return False
    # The lines are in different cells if one of them also overlaps a horizontal neighbor of the other.
    return not any(
        neighbor.measure_overlap(other) > 0 and neighbor.measure_overlap(span) <= 0
        for span, other in ((upper, lower), (lower, upper))
        for neighbor in band_by_span[span]
    )


def _iter_paragraphs(lines: list[Span]) -> Iterator[Paragraph]:
    for is_code, run in split_code_runs(lines):
        if is_code:
            yield Paragraph(
                format_code(run), run[0].font_size, False, len(run), run[0].top, run[0].right, is_code=True
            )
        else:
            yield from _iter_prose_paragraphs(run)


def _iter_prose_paragraphs(lines: list[Span]) -> Iterator[Paragraph]:
    if not lines:
        return
    gaps_in_ems = [max(0, lower.top - upper.bottom) / upper.font_size for upper, lower in pairwise(lines)]
    # Use the 33rd percentile, because a page of short paragraphs has more wide gaps than narrow ones.
    line_gap = min(sorted(gaps_in_ems)[len(gaps_in_ems) // 3], 1.5) if gaps_in_ems else 0
    region_margin = _estimate_right_margin(lines)
    group_boundaries = [
        i
        for i, (gap, pair) in enumerate(zip(gaps_in_ems, pairwise(lines), strict=True), 1)
        if not _has_same_style(*pair)
        or (gap > line_gap + 0.3 and not (gap < 1.5 and _is_sentence_wrapped(*pair, region_margin)))
    ]
    for group_start, group_end in pairwise([0, *group_boundaries, len(lines)]):
        group = lines[group_start:group_end]
        margin = _estimate_right_margin(group)
        if margin - group[0].left < 0.6 * (region_margin - group[0].left):
            # All lines are much shorter than the surrounding text, as in an address or a list.
            margin = region_margin
        boundaries = [i for i, pair in enumerate(pairwise(group), 1) if _is_paragraph_break(*pair, margin)]
        for start, end in pairwise([0, *boundaries, len(group)]):
            text = unwrap_lines([line.text for line in group[start:end]])
            first = group[start]
            yield Paragraph(text, first.font_size, first.is_bold, end - start, first.top, first.right)


def _estimate_right_margin(lines: list[Span]) -> float:
    """Return the right edge of full lines, ignoring outliers that extend into a margin note."""
    return sorted((line.right for line in lines), reverse=True)[len(lines) // 7]


def _is_sentence_wrapped(line: Span, next_line: Span, margin: float) -> bool:
    """Return whether `line` reaches `margin` in the middle of a sentence that `next_line` continues."""
    is_continuation = next_line.text[0].islower() or is_unspaced_script(next_line.text[0])
    return (
        is_continuation
        and margin - line.right < 3 * line.font_size
        and not line.text.endswith(SENTENCE_TERMINATORS)
    )


def _has_same_style(span: Span, next_span: Span) -> bool:
    return abs(span.font_size - next_span.font_size) < 0.08 * span.font_size and (
        span.is_bold == next_span.is_bold or next_span.text[:1].islower()
    )


def _is_paragraph_break(line: Span, next_line: Span, margin: float) -> bool:
    remaining_ems = (margin - line.right) / line.font_size
    ends_sentence = line.text.endswith(SENTENCE_TERMINATORS)
    if next_line.text.startswith(CHECK_BOXES) or line.text.endswith(CHECK_BOXES):
        return True
    if _LIST_ITEM_START_PATTERN.match(next_line.text) and (
        ends_sentence or remaining_ems > 2 or next_line.text[0] in BULLETS
    ):
        return True
    # Centered lines do not reach the margin.
    if (
        abs(line.center_x - next_line.center_x) < 1
        and abs(line.left - next_line.left) > 1
        and not ends_sentence
    ):
        return False
    # A first-line indent starts a paragraph, but the hanging indent of a list item does not.
    if (
        ends_sentence
        and 0.8 < (next_line.left - line.left) / line.font_size < 4
        and not _LIST_ITEM_START_PATTERN.match(line.text)
    ):
        return True
    # The break is intentional if the next word would have fit on the line.
    next_word_ems = (
        1 if is_unspaced_script(next_line.text[0]) else 0.6 * len(next_line.text.partition(" ")[0])
    )
    return remaining_ems > next_word_ems + 2 and (ends_sentence or not next_line.text[0].islower())
