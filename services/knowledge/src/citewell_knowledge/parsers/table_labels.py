"""Builds the column labels and the caption of a table from its header and title rows."""

import re
from collections.abc import Sequence
from itertools import groupby, zip_longest

from citewell_knowledge.parsers.rows import MAX_LABEL_LENGTH, SCALE_PATTERN, Row, is_unit_row

# A complete date alone is usually the date of an export, not the period of the figures.
_PERIOD_PATTERN = re.compile(
    r"(?i)(?<![\d./-])(?:19|20)\d\d(?!\d|[./-]\d\d?[./-]\d|年\d\d?月\d)|\b(?:FY ?\d\d|[QH][1-4]|ended|as (?:of|at))\b"
)
CAPTION_PATTERN = re.compile(
    r"(?i:fig(?:ure|\.)?|(?P<table>tab(?:le|\.|elle|leau|la|ella)|exhibit|таблица|表格?)|listing|图)"
    r"(?:\s*(?:[A-Z][-.]?)?\d|\s+[IVX]+\b|\.\s)"
)
# "Table 2 shows …" starts a sentence, and not a caption.
_SENTENCE_PATTERN = re.compile(r"[\w.-]*(?<![.:]) [a-z]")
_MAX_CAPTION_LENGTH = 400


def is_table_caption(text: str) -> bool:
    match = CAPTION_PATTERN.match(text) if len(text) <= _MAX_CAPTION_LENGTH else None
    return bool(match and match["table"] and not _SENTENCE_PATTERN.match(text, match.end()))


def has_period_or_scale(caption: str) -> bool:
    return bool(SCALE_PATTERN.search(caption) or _PERIOD_PATTERN.search(caption))


def build_column_labels(header_rows: list[Row]) -> list[str]:
    """Join the header cells of each column, as in `Sales Plan (EUR)`."""
    rows = [
        _spread_group_labels(row, next_row) if next_row and not is_unit_row(next_row) else row.cells
        for row, next_row in zip_longest(header_rows, header_rows[1:])
    ]
    if len(rows) > 1 and is_unit_row(header_rows[-1]):
        rows[-1] = [f"({unit})" if (unit := cell.strip("()[]（）-–—")) else "" for cell in rows[-1]]
    columns = zip_longest(*rows, fillvalue="")
    labels = (" ".join(_truncate_label(part) for part, _ in groupby(column) if part) for column in columns)
    return [label.rstrip(":：").replace(" | ", " / ") for label in labels]


def _truncate_label(label: str) -> str:
    return label if len(label) <= MAX_LABEL_LENGTH else label[:MAX_LABEL_LENGTH] + "…"


def _spread_group_labels(row: Row, next_row: Row) -> Sequence[str]:
    """Repeat each unmerged group label above its columns, if the labels divide the columns evenly."""
    groups = [(i, cell) for i, cell in row.get_filled_cells() if i]
    columns = [i for i, _ in next_row.get_filled_cells() if i]
    if row.merged_columns or len(groups) < 2 or not columns or len(columns) % len(groups):
        return row.cells
    group_size = len(columns) // len(groups)
    cells = [row.cells[0], *[""] * columns[-1]]
    for group_index, (label_column, label) in enumerate(groups):
        group_columns = columns[group_index * group_size :][:group_size]
        if label_column not in group_columns:
            return row.cells
        for column in group_columns:
            cells[column] = label
    return cells
