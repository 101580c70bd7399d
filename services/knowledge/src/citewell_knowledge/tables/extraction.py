"""Recovers the cells of a document's tables from the text of its rows, so that edits apply to queries too."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from citewell_common.text.links import strip_link_urls
from citewell_contracts.knowledge.passages import Locator
from citewell_knowledge.parsers.document import CELL_SEPARATOR, TABLE_KINDS, Block, Document
from citewell_knowledge.parsers.tables import CELL_SEPARATOR_PATTERN

_MAX_CAPTION_LENGTH = 200
_SECTION_LABEL = "Section"
# A row of only these underlines the header, or says that the columns have no units.
_RULE_CHARACTERS = "-–—=_ "
_RANGE_FIELDS = ("pages", "rows", "paragraphs", "slides", "lines")


class SourceRow(NamedTuple):
    text: str
    # The offset of `text` in the document's text.
    offset: int
    block: Block


@dataclass
class ExtractedTable:
    labels: list[str]
    caption: str
    # The header, or else the first row.
    start: SourceRow
    # All rows have the length of `labels`.
    rows: list[list[str]] = field(default_factory=list)
    source_rows: list[SourceRow] = field(default_factory=list)

    def list_stored_values(self, column: int, row_indexes: Sequence[int]) -> list[str]:
        """Return the cells of `column`, with a spreadsheet's stored value in place of its formatted text."""
        values = []
        for i in row_indexes:
            cell, layout = self.rows[i][column], self.source_rows[i].block.layout
            entry = layout.stored_values.get(column) if layout and layout.stored_values else None
            values.append(entry[1] if entry and entry[0] == cell else cell)
        return values


def extract_tables(document: Document, hidden_ranges: Sequence[tuple[int, int]]) -> list[ExtractedTable]:
    """Return the tables of `document`, without the lines that overlap the sorted `hidden_ranges` of its text."""
    blocks, offsets = document.blocks, document.compute_block_offsets()

    def list_visible_lines(indexes: range) -> list[SourceRow]:
        lines = []
        for i in indexes:
            offset = offsets[i]
            for line in blocks[i].text.split("\n"):
                position = bisect_left(hidden_ranges, (offset + len(line), 0)) if hidden_ranges else 0
                if line and not (position and hidden_ranges[position - 1][1] > offset):
                    lines.append(SourceRow(line, offset, blocks[i]))
                offset += len(line) + 1
        return lines

    tables = []
    for indexes in _iter_table_ranges(blocks):
        if lines := list_visible_lines(indexes):
            caption = _build_caption(
                list_visible_lines(range(max(indexes.start - 2, 0), indexes.start)), lines
            )
            tables.append(_build_table(lines, caption))
    return tables


def merge_locators(first: Locator, last: Locator) -> Locator:
    """Return a locator that extends from `first` to `last`."""
    return first.model_copy(
        update={
            name: (start[0], max(start[1], end[1]))
            for name in _RANGE_FIELDS
            if (start := getattr(first, name)) and (end := getattr(last, name))
        }
    )


def is_overlapping(first: Locator, second: Locator) -> bool:
    range_pairs = ((getattr(first, name), getattr(second, name)) for name in _RANGE_FIELDS)
    return first.sheet == second.sheet and all(
        left[0] <= right[1] and right[0] <= left[1] for left, right in range_pairs if left and right
    )


def _iter_table_ranges(blocks: list[Block]) -> Iterator[range]:
    start = None
    for i, block in enumerate(blocks):
        is_row = block.kind in TABLE_KINDS
        if start is not None and (not is_row or _starts_table(block, blocks[start], blocks[i - 1])):
            yield range(start, i)
            start = None
        if is_row and start is None:
            start = i
    if start is not None:
        yield range(start, len(blocks))


def _starts_table(block: Block, first_block: Block, previous_block: Block) -> bool:
    if block.kind == "header":
        # A table that continues on the next page repeats its header.
        return block.text != first_block.text or block.locator.pages == previous_block.locator.pages
    has_labels = block.layout is not None and block.layout.labels is not None
    return has_labels or block.locator.sheet != previous_block.locator.sheet


def _build_caption(preceding_lines: list[SourceRow], lines: list[SourceRow]) -> str:
    sheet = lines[0].block.locator.sheet
    return CELL_SEPARATOR.join(
        line.text
        for line in preceding_lines[-2:]
        if line.block.kind not in TABLE_KINDS
        and line.block.locator.sheet == sheet
        and len(line.text) <= _MAX_CAPTION_LENGTH
    )


def _build_table(lines: list[SourceRow], caption: str) -> ExtractedTable:
    header = lines[0] if lines[0].block.kind == "header" else None
    has_records = any(line.block.kind == "record" for line in lines)
    data_lines = [line for line in lines if not _is_header_line(line, header, has_records)]
    labels = _get_labels(header, data_lines)
    table = ExtractedTable(list(map(strip_link_urls, labels)), caption, lines[0])
    prefixes = [f"{label}: " if label and has_records else "" for label in labels]
    section, sections = "", []
    for line in data_lines:
        parts = _split_line(line)
        cells = _place_parts(parts, prefixes, line.block.layout.cell_columns if line.block.layout else None)
        if not any(cell.strip(_RULE_CHARACTERS) for cell in cells):
            continue
        if len(parts) == 1 and len(labels) > 1 and _is_section_title(parts[0], cells[0], has_records):
            section = cells[0].rstrip(":：")
            continue
        table.rows.append(list(map(strip_link_urls, cells)) if "](" in line.text else cells)
        table.source_rows.append(line)
        sections.append(section)
    width = max(len(labels), max(map(len, table.rows), default=0))
    table.labels += [""] * (width - len(labels))
    for cells in table.rows:
        cells += [""] * (width - len(cells))
    if any(sections):
        table.labels.append(_SECTION_LABEL)
        for cells, section in zip(table.rows, sections, strict=True):
            cells.append(section)
    return table


def _is_header_line(line: SourceRow, header: SourceRow | None, has_records: bool) -> bool:
    if line.block.kind == "row":
        return has_records or (line.block.layout is not None and line.block.layout.cell_columns == [])
    # A row that an edit inserts directly below the header becomes a line of the header's block.
    return line.block.kind == "header" and header is not None and line.text == header.text


def _is_section_title(part: str, first_cell: str, has_records: bool) -> bool:
    """Return whether the only cell of a row is a title for the rows below it."""
    return bool(first_cell) and ((has_records and part == first_cell) or part.endswith((":", "：")))


def _split_line(line: SourceRow) -> list[str]:
    text = line.text
    if line.block.header and line.block.kind == "record":
        text = text.removeprefix(line.block.header + CELL_SEPARATOR)
    return CELL_SEPARATOR_PATTERN.split(text)


def _get_labels(header: SourceRow | None, data_lines: list[SourceRow]) -> list[str]:
    layout = header and header.block.layout
    if layout and layout.labels:
        return layout.labels
    # The header is edited, disabled or from an earlier parser. Each record still has the labels of its cells.
    header_parts = _split_line(header) if header else []
    records = (_split_line(line) for line in data_lines if line.block.kind == "record")
    labels = [part.partition(": ")[0] if ": " in part else "" for part in max(records, key=len, default=[])]
    return header_parts if set(labels) <= set(header_parts) and len(labels) < len(header_parts) else labels


def _place_parts(parts: list[str], prefixes: list[str], cell_columns: list[int] | None) -> list[str]:
    """Return the cells of a row, given the `parts` of its text and each column's label prefix."""
    cells = [""] * len(prefixes)
    column = -1
    for i, part in enumerate(parts):
        expected_column = cell_columns[i] if cell_columns and len(cell_columns) == len(parts) else column + 1
        column = _find_column(part, prefixes, expected_column, is_continuation=expected_column == column)
        cells += [""] * (column + 1 - len(cells))
        if cells[column]:
            cells[column] += CELL_SEPARATOR + part
        else:
            cells[column] = part.removeprefix(prefixes[column]) if column < len(prefixes) else part
    return cells


def _find_column(part: str, prefixes: list[str], expected_column: int, *, is_continuation: bool) -> int:
    """Return `expected_column`, unless `part` has the label of another column, as it can after an edit."""
    if is_continuation or (expected_column < len(prefixes) and part.startswith(prefixes[expected_column])):
        return expected_column
    return next(
        (i for i, prefix in enumerate(prefixes) if prefix and part.startswith(prefix)), expected_column
    )
