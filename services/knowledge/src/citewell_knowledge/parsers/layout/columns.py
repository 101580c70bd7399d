"""Determines the reading order by splitting a page into regions that are each read from top to bottom."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter

from citewell_knowledge.parsers.characters import is_unspaced_script
from citewell_knowledge.parsers.layout.geometry import RuledTable, Ruling, Span, group_into_bands
from citewell_knowledge.parsers.layout.table_columns import is_numeric

# The minimum width of a line of prose. Most table cells are narrower.
_MIN_PROSE_WIDTH_EMS = 10
_MIN_COLUMN_LINES = 3
_MAX_SPLIT_DEPTH = 6


def split_into_regions(
    spans: list[Span], rulings: Sequence[Ruling], max_depth: int = _MAX_SPLIT_DEPTH
) -> list[list[Span]]:
    """Split `spans` recursively at column gutters. Each region keeps its spans in drawing order."""
    gutters = _find_candidate_gutters(spans) if max_depth else []
    if not gutters:
        return [spans]
    drawing_order, bands = {span: i for i, span in enumerate(spans)}, group_into_bands(spans)
    splits = (_split_at_gutter(bands, gutter, drawing_order, rulings) for gutter in gutters)
    column_span_count, parts = max(splits, key=itemgetter(0))
    if not column_span_count:
        return [spans]
    sorted_parts = (sorted(part, key=drawing_order.__getitem__) for part in parts if part)
    return [region for part in sorted_parts for region in split_into_regions(part, rulings, max_depth - 1)]


def _split_at_gutter(
    bands: list[list[Span]], gutter: float, drawing_order: dict[Span, int], rulings: Sequence[Ruling]
) -> tuple[int, list[list[Span]]]:
    """Return the number of spans that `gutter` assigns to columns, and the resulting parts in reading order."""
    parts: list[list[Span]] = [[]]
    column_span_count = 0
    for spans in _group_by_gutter_crossing(bands, gutter):
        left_spans = [span for span in spans if span.right <= gutter]
        right_spans = [span for span in spans if span.left >= gutter]
        if (
            len(left_spans) + len(right_spans) == len(spans)
            and _are_columns(left_spans, right_spans, drawing_order)
            and not _are_table_rows(left_spans, right_spans, gutter, rulings)
        ):
            parts += [left_spans, right_spans, []]
            column_span_count += len(spans)
        else:
            parts[-1] += spans
    return column_span_count, parts


def _is_prose(span: Span) -> bool:
    return span.right - span.left >= _MIN_PROSE_WIDTH_EMS * span.font_size and not isinstance(
        span, RuledTable
    )


def _find_candidate_gutters(spans: list[Span]) -> list[float]:
    """Return x positions just outside the common left and right edges of prose, with text on both sides."""
    prose_spans = [span for span in spans if _is_prose(span)]
    if len(prose_spans) < _MIN_COLUMN_LINES:
        return []
    left_edge_counts = Counter(4 * (span.left // 4) - 2 for span in prose_spans)
    right_edge_counts = Counter(4 * (span.right // 4) + 6 for span in prose_spans)
    min_x, max_x = min(span.right for span in spans), max(span.left for span in spans)
    return [
        x
        for edge_counts in (left_edge_counts, right_edge_counts)
        for x in sorted(x for x, count in edge_counts.most_common(6) if count > 1 and min_x < x < max_x)
    ]


def _group_by_gutter_crossing(bands: list[list[Span]], gutter: float) -> Iterator[list[Span]]:
    """Yield the spans of each run of consecutive bands that all cross `gutter`, or that all do not."""
    for _, run in groupby(bands, key=lambda band: any(span.left < gutter < span.right for span in band)):
        yield [span for band in run for span in band]


def _are_columns(left_spans: list[Span], right_spans: list[Span], drawing_order: dict[Span, int]) -> bool:
    if _is_mostly_prose(left_spans) and _is_mostly_prose(right_spans):
        return True
    min_line_count, max_line_count = sorted(sum(map(_is_prose, side)) for side in (left_spans, right_spans))
    if not min_line_count or max_line_count < _MIN_COLUMN_LINES:
        return False
    # Next to a figure or a short last column, only the drawing order distinguishes columns from table rows.
    sides = sorted(
        [(drawing_order[span], 0) for span in left_spans] + [(drawing_order[span], 1) for span in right_spans]
    )
    side_changes = sum(previous[1] != current[1] for previous, current in pairwise(sides))
    return side_changes <= 1 + min(len(left_spans), len(right_spans)) // 5


def _are_table_rows(
    left_spans: list[Span], right_spans: list[Span], gutter: float, rulings: Sequence[Ruling]
) -> bool:
    """Return whether both sides consist of cells on the same lines, and not of wrapped sentences."""
    for spans in (left_spans, right_spans):
        wrapped_count = sum(
            _is_prose(span) and (span.text[0].islower() or is_unspaced_script(span.text[0])) for span in spans
        )
        if wrapped_count > 0.25 * len({round(span.center_y) for span in spans}):
            return False
    left_positions = {round(span.center_y) + offset for span in left_spans for offset in (-1, 0, 1)}
    if sum(round(span.center_y) in left_positions for span in right_spans) < 0.75 * len(right_spans):
        return False
    margin = 3 * left_spans[0].font_size
    top, bottom = (
        min(span.top for span in left_spans) - margin,
        max(span.bottom for span in left_spans) + margin,
    )
    ruling_count = sum(
        top < ruling.position < bottom and ruling.start < gutter < ruling.end for ruling in rulings
    )
    return ruling_count > 1 or sum(is_numeric(span.text) for span in right_spans) > 0.7 * len(right_spans)


def _is_mostly_prose(spans: list[Span]) -> bool:
    if sum(map(_is_prose, spans)) < _MIN_COLUMN_LINES:
        return False
    prose_length = sum(len(span.text) for span in spans if _is_prose(span))
    return prose_length >= 0.7 * sum(len(span.text) for span in spans)
