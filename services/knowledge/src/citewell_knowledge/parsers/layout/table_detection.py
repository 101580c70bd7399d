"""Finds the runs of lines in a region that form a table without a grid."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from citewell_knowledge.parsers.layout.geometry import Line, RuledTable, Ruling
from citewell_knowledge.parsers.layout.table_rows import has_values
from citewell_knowledge.parsers.table_labels import CAPTION_PATTERN

_SECTION_NUMBER_PATTERN = re.compile(
    r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2})*\.?|第.{1,4}[章节条]|[一二三四五六七八九十]+、"
)
_NOTE_PATTERN = re.compile(r"(?i)(?:sources?|notes?|abbreviations?)\s*[:.]|[*†‡]|注|资料来源")
# The most consecutive lines that have text only in the first column.
_MAX_LABEL_LINES = 4
_MAX_GAP_EMS = 3.5


def find_table_ranges(lines: list[Line], rulings: Sequence[Ruling]) -> Iterator[range]:
    """Yield the indexes in `lines` of each table. `rulings` are horizontal."""
    runs: list[list[int]] = []
    for index in (i for i, line in enumerate(lines) if _is_table_row(line)):
        if runs and _continues_table(lines, runs[-1], index, rulings):
            runs[-1].append(index)
        else:
            runs.append([index])
    end = 0
    for run, next_run in pairwise([*runs, [len(lines)]]):
        if len(run) < 2:
            continue
        start, previous_end, end = run[0], end, run[-1] + 1
        rows = [lines[i] for i in run]
        while start > previous_end and _is_header_line(lines[start - 1], lines[start], rows, rulings):
            start -= 1
        while end < next_run[0] and _is_wrapped_line(lines[end], lines[end - 1], rows, rulings):
            end += 1
        yield range(start, end)


def _is_table_row(line: Line) -> bool:
    spans = line.spans
    if len(spans) < 2 or _is_boundary(line):
        return False
    is_numbered_heading = (
        len(spans) == 2 and spans[1].is_bold and _SECTION_NUMBER_PATTERN.fullmatch(spans[0].text)
    )
    # In justified text, the widest spaces follow punctuation.
    is_justified = all(
        span.text[-1] in ",.;" and next_span.left - span.right < 2 * span.font_size
        for span, next_span in pairwise(spans)
    )
    return not (is_justified or (is_numbered_heading and not has_values(line)))


def _is_boundary(line: Line) -> bool:
    return any(isinstance(span, RuledTable) for span in line.spans) or bool(
        len(line.spans) < 3 and CAPTION_PATTERN.match(line.spans[0].text) and not has_values(line)
    )


def _continues_table(lines: list[Line], run: list[int], index: int, rulings: Sequence[Ruling]) -> bool:
    """Return whether the row at `index` belongs to the table whose rows so far are at the indexes `run`."""
    upper, lower, between = lines[run[-1]], lines[index], lines[run[-1] + 1 : index]
    font_size = max(upper.font_size, lower.font_size)
    widest_gap = max(below.top - above.bottom for above, below in pairwise([upper, *between, lower]))
    if widest_gap > _MAX_GAP_EMS * font_size:
        return False
    if not between and widest_gap < 1.5 * font_size:
        return True
    rows = [lines[i] for i in run[-8:]]
    left, right = min(row.left for row in (*rows, lower)), max(row.right for row in (*rows, lower))
    second_column = min(max(row.spans[1].left for row in rows), right)
    labels = [line for line in between if line.left < min(upper.spans[0].right, lower.spans[0].right)]
    if len(labels) > _MAX_LABEL_LINES or any(
        _is_boundary(line) or line.font_size > 1.25 * font_size or _NOTE_PATTERN.match(line.spans[0].text)
        for line in between
    ):
        return False
    has_more_values = has_values(lower) and len(lower.spans) > 2
    wide_labels = [
        line for line in labels if line.right > max(second_column, lower.spans[1].left) + font_size
    ]
    if len(wide_labels) > has_more_values or any(
        line.right - line.left > 0.9 * (right - left) for line in wide_labels
    ):
        return False
    # Labels below numbers, after a title or a wide gap, are the header of another table.
    has_title = any(line.is_bold for line in labels) or widest_gap > 1.5 * font_size
    if (
        has_title
        and sum(map(has_values, rows[-2:])) == 2
        and not any(span.text[-1].isdigit() for span in lower.spans[1:])
        and not has_values(lower)
    ):
        return False
    is_subheader = len(run) == 1 and not between and upper.spans[0].right < lower.left < upper.right
    return is_subheader or any(_are_aligned(row, lower) for row in rows[-3:])


def _are_aligned(line: Line, other_line: Line) -> bool:
    """Return whether most gaps of the line with fewer spans overlap a gap of the other."""
    gaps, other_gaps = sorted((line.get_gaps(), other_line.get_gaps()), key=len)
    aligned_count = sum(
        any(left < end and start < right for start, end in other_gaps) for left, right in gaps
    )
    return aligned_count >= 0.7 * len(gaps)


def _find_rulings(rulings: Sequence[Ruling], x: float, top: float, bottom: float) -> list[Ruling]:
    return [ruling for ruling in rulings if top < ruling.position < bottom and ruling.contains_coordinate(x)]


def _is_header_line(line: Line, lower: Line, rows: list[Line], rulings: Sequence[Ruling]) -> bool:
    """Return whether `line`, which is above the table, is a group label or starts a wrapped label."""
    span, font_size = line.spans[0], lower.font_size
    if _is_boundary(line) or line.font_size > 1.15 * font_size or lower.top - line.bottom > 2 * font_size:
        return False
    first_column_end = min(row.spans[0].right for row in rows)
    rulings_below = _find_rulings(rulings, span.center_x, line.center_y, lower.center_y)
    rulings_above = _find_rulings(rulings, span.center_x, line.top - 1.5 * font_size, line.center_y)
    if line.left < first_column_end:
        fits_column = line.right < rows[0].spans[1].left and not rulings_below
        return fits_column and bool(rulings_above or lower.center_y - line.center_y < 0.75 * font_size)
    if rulings_below:
        return bool(rulings_above) or all(ruling.start > first_column_end for ruling in rulings_below)
    is_narrow = line.right - line.left < 0.5 * (rows[0].right - rows[0].left)
    return bool(rulings_above) or (
        is_narrow and not has_values(rows[0]) and lower.top - line.bottom < 0.7 * font_size
    )


def _is_wrapped_line(line: Line, upper: Line, rows: list[Line], rulings: Sequence[Ruling]) -> bool:
    """Return whether `line`, which is below the table, continues a cell of its last row."""
    span, font_size = line.spans[0], upper.font_size
    if (
        _is_boundary(line)
        or line.top - upper.bottom > 0.7 * font_size
        or abs(line.font_size - font_size) > 0.15 * font_size
        or _find_rulings(rulings, span.center_x, upper.center_y, line.center_y)
    ):
        return False
    if line.left > rows[-1].spans[0].right:
        return True
    return (
        line.right < rows[-1].spans[1].left
        and not _NOTE_PATTERN.match(span.text)
        and bool(
            line.first_order < rows[-1].last_order
            or span.text[0].islower()
            or span.text[0] == "("
            or _find_rulings(rulings, span.center_x, line.center_y, line.bottom + font_size)
        )
    )
