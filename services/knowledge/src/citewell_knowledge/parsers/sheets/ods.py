"""Parses ODS, which stores the formatted text of each cell."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.inline import Run, join_runs
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from citewell_knowledge.parsers.sheets.number_formats import format_stored_number
from citewell_knowledge.parsers.sheets.sheet import Sheet, create_run

_TABLE_NAMESPACE, _TEXT_NAMESPACE, _STYLE_NAMESPACE, _DRAWING_NAMESPACE, _OFFICE_NAMESPACE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("table", "text", "style", "drawing", "office")
)
_STRIKE_TYPE_ATTRIBUTE = _STYLE_NAMESPACE + "text-line-through-type"
_STRIKE_STYLE_ATTRIBUTE = _STYLE_NAMESPACE + "text-line-through-style"
_HREF_ATTRIBUTE = "{http://www.w3.org/1999/xlink}href"
_WHITESPACE_TAGS = {_TEXT_NAMESPACE + "s", _TEXT_NAMESPACE + "tab", _TEXT_NAMESPACE + "line-break"}
_PARSED_TAGS = (
    _STYLE_NAMESPACE + "style",
    _DRAWING_NAMESPACE + "image",
    *(_TABLE_NAMESPACE + name for name in ("table", "table-column", "table-row")),
)


def parse_ods(path: Path, options: ParseOptions) -> Document:
    builder = DocumentBuilder()
    with zipfile.ZipFile(path) as archive:
        reader = _OdsReader(archive, builder, PictureReader(builder, options))
        for part_name in ("styles.xml", "content.xml"):
            if part_name == "content.xml" or part_name in archive.NameToInfo:
                reader.read_part(part_name)
    return builder.build_document("opendocument")


class _OdsReader:
    def __init__(self, archive: zipfile.ZipFile, builder: DocumentBuilder, pictures: PictureReader) -> None:
        self._archive, self._builder, self._picture_reader = archive, builder, pictures
        # The text and table properties of each style, including inherited ones.
        self._styles: dict[str | None, dict[str, str]] = {}
        self._start_sheet("")

    def read_part(self, part_name: str) -> None:
        with self._archive.open(part_name) as xml:
            for event, element in etree.iterparse(
                xml, ("start", "end"), tag=_PARSED_TAGS, resolve_entities=False
            ):
                if event == "end":
                    self._read_element(element)
                elif element.tag == _TABLE_NAMESPACE + "table":
                    self._start_sheet(element.get(_TABLE_NAMESPACE + "name", ""))

    def _start_sheet(self, name: str) -> None:
        self._sheet, self._row_number = Sheet(name), 1
        self._pictures: list[tuple[str, int]] = []
        # The column numbers and the default cell style of each group of columns.
        self._column_styles: list[tuple[range, str | None]] = []

    def _read_element(self, element: Any) -> None:
        match etree.QName(element).localname:
            case "style":
                properties = dict(self._styles.get(element.get(_STYLE_NAMESPACE + "parent-style-name"), {}))
                for child in element:
                    properties.update(child.attrib)
                self._styles[element.get(_STYLE_NAMESPACE + "name", "")] = properties
            case "image":
                self._pictures.append((element.get(_HREF_ATTRIBUTE), self._row_number))
            case "table-column":
                start = self._column_styles[-1][0].stop if self._column_styles else 1
                columns = range(start, start + _get_count(element, "columns-repeated"))
                self._column_styles.append(
                    (columns, element.get(_TABLE_NAMESPACE + "default-cell-style-name"))
                )
            case "table-row":
                self._add_row(element)
                element.clear()
            case "table":
                self._flush_sheet(element)

    def _flush_sheet(self, element: Any) -> None:
        style = self._styles.get(element.get(_TABLE_NAMESPACE + "style-name"), {})
        if style.get(_TABLE_NAMESPACE + "display") == "false":
            return
        self._sheet.flush_rows(self._builder)
        for part_name, row in self._pictures:
            if part_name in self._archive.NameToInfo and not part_name.startswith("ObjectReplacements/"):
                locator = {"sheet": element.get(_TABLE_NAMESPACE + "name"), "rows": (row, row)}
                self._picture_reader.add_picture(self._archive.read(part_name), locator)

    def _add_row(self, element: Any) -> None:
        top, left = self._row_number, 1
        rows = range(top, top + _get_count(element, "rows-repeated"))
        for cell in element:
            columns = range(left, left + _get_count(cell, "columns-repeated"))
            if len(cell) and (text := self._extract_cell_text(cell, left)):
                limits.CELL_LIMIT.check_value(len(rows) * len(columns))
                stored_value = _get_stored_value(cell, text)
                for row in rows:
                    for column in columns:
                        self._sheet.set_cell(row, column, text, stored_value=stored_value)
                row_span, column_span = _get_count(cell, "rows-spanned"), _get_count(cell, "columns-spanned")
                if row_span * column_span > 1:
                    self._sheet.merge_cells(top, left, top + row_span - 1, left + column_span - 1)
            left = columns.stop
        self._row_number = rows.stop

    def _extract_cell_text(self, cell: Any, column: int) -> str:
        style_name = cell.get(_TABLE_NAMESPACE + "style-name") or next(
            (name for columns, name in self._column_styles if column in columns), None
        )
        style = self._styles.get(style_name, {})
        paragraphs = cell.iterchildren(_TEXT_NAMESPACE + "p")
        return "\n".join(join_runs(self._iter_runs(paragraph, style, "")) for paragraph in paragraphs).strip()

    def _iter_runs(self, element: Any, style: dict[str, str], url: str) -> Iterator[Run]:
        if style_name := element.get(_TEXT_NAMESPACE + "style-name"):
            style = style | self._styles.get(style_name, {})
        url = element.get(_HREF_ATTRIBUTE, url)
        yield _create_styled_run(" " if element.tag in _WHITESPACE_TAGS else element.text, style, url)
        for child in element:
            yield from self._iter_runs(child, style, url)
            yield _create_styled_run(child.tail, style, url)


def _get_stored_value(cell: Any, text: str) -> str:
    """Return the number or date in `cell`, or "" if it has none or `text` gives it without ambiguity."""
    if timestamp := cell.get(_OFFICE_NAMESPACE + "date-value"):
        return "" if timestamp == text else str(timestamp).removesuffix("T00:00:00")
    value_type = cell.get(_OFFICE_NAMESPACE + "value-type")
    value = cell.get(_OFFICE_NAMESPACE + "value")
    if value and value_type in ("float", "percentage", "currency") and text not in ("TRUE", "FALSE"):
        return format_stored_number(float(value), text, is_percentage=value_type == "percentage")
    return ""


def _get_count(element: Any, attribute_suffix: str) -> int:
    return int(element.get(f"{_TABLE_NAMESPACE}number-{attribute_suffix}", 1))


def _create_styled_run(text: str | None, style: dict[str, str], url: str) -> Run:
    # The position is `super`, `sub`, or a percentage above the baseline.
    position = style.get(_STYLE_NAMESPACE + "text-position", "0")
    return create_run(
        text or "",
        is_struck=style.get(_STRIKE_TYPE_ATTRIBUTE, style.get(_STRIKE_STYLE_ATTRIBUTE, "none")) != "none",
        is_superscript=not position.startswith(("0", "-", "sub")),
        url=url,
    )
