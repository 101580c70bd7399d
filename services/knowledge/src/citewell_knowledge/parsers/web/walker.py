"""Converts a tree of HTML elements to blocks."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from citewell_common.text.links import strip_link_urls
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder, LocatorFields, format_list_marker
from citewell_knowledge.parsers.characters import to_single_line
from citewell_knowledge.parsers.inline import Run, RunStyle, apply_inline_tag, join_runs
from citewell_knowledge.parsers.rows import Row
from citewell_knowledge.parsers.tables import add_table, format_row

BLOCK_TAGS = frozenset(
    """address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu ol p pre section summary table
    tbody td tfoot th thead tr ul""".split()  # noqa: SIM905
)
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_WHITESPACE_PATTERN = re.compile(r"[ \t\r\n]+")
_LINE_BREAK_PATTERN = re.compile(r" *\n *")
_LANGUAGE_PATTERN = re.compile(r"\blang(?:uage)?-([\w+#-]+)")
# The largest `colspan` that browsers accept.
_MAX_COLUMN_SPAN = 1000

ImageHandler = Callable[[str], None]
"""Adds the text of the image with the given `src` attribute to the document."""


class HtmlWalker:
    def __init__(
        self,
        builder: DocumentBuilder,
        locator: LocatorFields,
        base_url: str = "",
        image_handler: ImageHandler | None = None,
        heading_offset: int = 0,
    ) -> None:
        """`heading_offset` is added to each heading's level, to nest the page in an open section."""
        self._heading_offset = heading_offset
        self._builder = builder
        self._locator = locator
        self._base_url = base_url
        self._image_handler = image_handler
        self._runs: list[Run] = []
        self._image_sources: list[str] = []
        self._list_depth = 0
        # The marker of the open list item, until its first text is added.
        self._list_marker = ""
        # Inside a table cell or a heading, texts are collected here instead of becoming blocks.
        self._flattened_texts: list[str] | None = None

    def add_blocks(self, root: Any) -> None:
        self._visit_children(root, RunStyle())
        self._flush_runs()

    def _visit_children(self, element: Any, style: RunStyle) -> None:
        self._append_text(element.text, style)
        numbers = _iter_item_numbers(element)
        for child in element:
            if child.tag == "li":
                self._visit_list_item(child, style, next(numbers, None))
            else:
                self._visit_element(child, style)
            self._append_text(child.tail, style)

    def _visit_element(self, element: Any, style: RunStyle) -> None:
        tag = element.tag
        if tag not in BLOCK_TAGS:
            self._visit_inline_element(element, style)
            return
        self._flush_runs()
        if style.is_struck:
            return
        if tag in _HEADING_TAGS and self._flattened_texts is None:
            level = self._heading_offset + int(tag[1])
            self._builder.add_heading(self._flatten_element(element, style), level, self._locator)
        elif tag == "pre" and self._flattened_texts is None:
            language = _LANGUAGE_PATTERN.search(" ".join(element.xpath("@class | code/@class")))
            self._builder.add_code(_extract_code(element), self._locator, language[1] if language else "")
        elif tag == "table" and not _is_layout_table(element):
            self._add_table(element, style)
        else:
            # Editors nest a list directly in a list, instead of in one of its items.
            is_nested_list = tag in ("ul", "ol") and element.getparent().tag in ("ul", "ol")
            self._list_depth += is_nested_list
            self._visit_children(element, style)
            self._flush_runs()
            self._list_depth -= is_nested_list

    def _visit_inline_element(self, element: Any, style: RunStyle) -> None:
        if element.tag == "br":
            self._runs.append(Run("\n", style))
        elif element.tag == "img" and not style.is_struck:
            self._image_sources.append(element.get("src", ""))
        elif element.tag == "input" and element.get("type") in ("checkbox", "radio"):
            self._append_text("☐ " if element.get("checked") is None else "☒ ", style)
        url = element.get("href", "").strip()
        if url and not url.startswith("#"):
            # A malformed URL is kept as it is written.
            with suppress(ValueError):
                url = urljoin(self._base_url, url)
        self._visit_children(element, apply_inline_tag(style, element.tag, url))

    def _visit_list_item(self, item: Any, style: RunStyle, number: int | None) -> None:
        self._flush_runs()
        self._list_marker = format_list_marker(self._list_depth, number)
        self._list_depth += 1
        self._visit_children(item, style)
        self._flush_runs()
        self._list_depth -= 1
        self._list_marker = ""

    def _append_text(self, text: str | None, style: RunStyle) -> None:
        if text:
            self._runs.append(Run(_WHITESPACE_PATTERN.sub(" ", text), style))

    def _flush_runs(self) -> None:
        text = join_runs(self._runs).strip() if self._runs else ""
        self._runs = []
        if text and self._flattened_texts is not None:
            self._flattened_texts.append(self._list_marker.lstrip() + text)
            self._list_marker = ""
        elif text and self._list_depth:
            marker = self._list_marker or "  " * self._list_depth
            self._builder.add_block(marker + to_single_line(text), self._locator, "item")
            self._list_marker = ""
        elif text:
            for paragraph in _LINE_BREAK_PATTERN.sub("\n", re.sub(" {2,}", " ", text)).split("\n\n"):
                self._builder.add_block(paragraph, self._locator)
        if self._image_handler and self._flattened_texts is None:
            for source in self._image_sources:
                self._image_handler(source)
            self._image_sources = []

    def _flatten_element(self, element: Any, style: RunStyle) -> str:
        """Return all text in `element` as one line."""
        outer_state = self._flattened_texts, self._list_marker
        texts: list[str] = []
        self._flattened_texts, self._list_marker = texts, ""
        self._visit_children(element, style)
        self._flush_runs()
        self._flattened_texts, self._list_marker = outer_state
        return to_single_line(" ".join(texts))

    def _add_table(self, table: Any, style: RunStyle) -> None:
        captions = [
            Row([self._flatten_element(caption, style)], self._locator)
            for caption in table.findall("caption")
        ]
        rows = [*captions, *self._iter_rows(table, style)]
        if self._flattened_texts is None:
            add_table(self._builder, rows)
        else:
            self._flattened_texts.append("; ".join(filter(None, map(format_row, rows))))

    def _iter_rows(self, table: Any, style: RunStyle) -> Iterator[Row]:
        # Maps a column index to the last row index, the text and the first column of a cell that spans it.
        spans: dict[int, tuple[int, str, int]] = {}
        cell_count = 0
        for row_index, row in enumerate(_find_rows(table)):
            spans = {column: span for column, span in spans.items() if span[0] >= row_index}
            column, is_header = 0, True
            for cell in _find_cells(row):
                while column in spans:
                    column += 1
                text = self._flatten_element(cell, style)
                is_header &= cell.tag == "th" or not text or row.getparent().tag == "thead"
                span = (row_index + _get_integer(cell, "rowspan", 1) - 1, text, column)
                column_span = max(1, min(_get_integer(cell, "colspan", 1), _MAX_COLUMN_SPAN))
                spans |= dict.fromkeys(range(column, column + column_span), span)
                limits.CELL_LIMIT.check_value(cell_count + len(spans))
            cells = [spans[i][1] if i in spans else "" for i in range(max(spans, default=-1) + 1)]
            cell_count += len(cells)
            limits.CELL_LIMIT.check_value(cell_count)
            yield Row(
                # A header is repeated in every record, where its URLs would only take up space.
                list(map(strip_link_urls, cells)) if is_header else cells,
                {**self._locator, "rows": (row_index + 1, row_index + 1)},
                is_header,
                frozenset(i for i, span in spans.items() if span[2] != i),
            )


def _find_rows(table: Any) -> list[Any]:
    return _find_nearest_descendants(table, ("tr",))


def _find_cells(row: Any) -> list[Any]:
    return _find_nearest_descendants(row, ("td", "th"))


def _find_nearest_descendants(element: Any, tags: tuple[str, ...]) -> list[Any]:
    """Return the elements with one of `tags`, also inside wrappers such as `form`, but not in nested tables."""
    descendants = []
    for child in element:
        if child.tag in tags:
            descendants.append(child)
        elif child.tag != "table":
            descendants += _find_nearest_descendants(child, tags)
    return descendants


def _is_layout_table(table: Any) -> bool:
    if table.get("role") == "presentation" or table.xpath("boolean(.//h1 | .//h2)"):
        return True
    return all([cell.tag for cell in _find_cells(row)] in ([], ["td"]) for row in _find_rows(table))


def _iter_item_numbers(element: Any) -> Iterator[int]:
    """Yield the number of each item of `element` if it is an ordered list."""
    if element.tag != "ol":
        return
    items = element.findall("li")
    step = 1 if element.get("reversed") is None else -1
    number = _get_integer(element, "start", 1 if step == 1 else len(items))
    for item in items:
        number = _get_integer(item, "value", number)
        yield number
        number += step


def _get_integer(element: Any, attribute_name: str, default: int) -> int:
    match = re.match(r"\s*(\d{1,9})", element.get(attribute_name, ""))
    return int(match[1]) if match else default


def _extract_code(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        text = "" if child.tag in ("del", "s", "strike") else _extract_code(child)
        # Syntax highlighters end a line with `br`, or wrap it in a block element, or both.
        ends_line = child.tag == "br" or (child.tag in BLOCK_TAGS and not text.endswith("\n"))
        parts += [text, "\n" * ends_line, child.tail or ""]
    return "".join(parts)
