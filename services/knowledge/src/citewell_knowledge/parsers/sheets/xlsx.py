"""Parses XLSX as a stream. Time and memory depend on the non-empty cells, not on the declared sheet size."""

import re
from contextlib import closing
from datetime import date, time
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.inline import Run, join_runs
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.properties import build_metadata
from citewell_knowledge.parsers.sheets.number_formats import (
    LOCALE_FORMATS,
    format_number,
    format_stored_value,
)
from citewell_knowledge.parsers.sheets.sheet import Sheet, create_run
from citewell_knowledge.parsers.sheets.xlsx_drawings import DrawingReader, read_relationships

_LINK_FORMULA_PATTERN = re.compile(r'HYPERLINK\(\s*"([^"#][^"]*)"\s*(?:[,;]\s*(?:"([^"]*)"\s*\)$)?|\)$)')


class _CellStyle(NamedTuple):
    format_code: str
    is_bold: bool
    is_struck: bool


class _FormulaFallbackParser(WorkSheetParser):  # type: ignore[misc]
    def parse_cell(self, element: Any) -> dict[str, Any]:
        """Use a formula's source as the value if it has no cached result, as in workbooks that scripts write."""
        cell: dict[str, Any] = super().parse_cell(element)
        if (source := element.findtext(FORMULA_TAG)) is None:
            return cell
        if link := _LINK_FORMULA_PATTERN.match(source):
            cell["url"] = link[1]
            cell["value"] = cell["value"] or link[2] or link[1]
        elif cell["value"] is None:
            has_empty_string_result = element.get("t") == "str" and element.find(VALUE_TAG) is not None
            if not has_empty_string_result:
                formula = self.parse_formula(element)
                cell["value"] = formula if isinstance(formula, str) else getattr(formula, "text", "=TABLE()")
        return cell


def parse_xlsx(path: Path, options: ParseOptions) -> Document:
    builder = DocumentBuilder()
    with (
        path.open("rb") as file,
        closing(load_workbook(file, read_only=True, keep_links=False, rich_text=True)) as workbook,
    ):
        visible_worksheets = [
            worksheet for worksheet in workbook.worksheets if worksheet.sheet_state == "visible"
        ]
        limits.CELL_LIMIT.check_value(sum(map(_count_values, visible_worksheets)))
        sheet_names = {worksheet.title for worksheet in visible_worksheets}
        drawing_reader = DrawingReader(builder, options, workbook._archive, sheet_names)
        for worksheet in visible_worksheets:
            relationships = read_relationships(workbook._archive, worksheet._worksheet_path)
            _read_sheet(workbook, worksheet, relationships).flush_rows(builder)
            drawing_reader.add_drawings(worksheet._worksheet_path, worksheet.title)
        drawing_reader.add_chart_sheets()
    properties = workbook.properties
    metadata = build_metadata(
        {name: getattr(properties, name) for name in ("title", "subject", "keywords", "category")}
        | {"author": properties.creator, "status": properties.contentStatus}
    )
    return builder.build_document("openpyxl", metadata)


def _count_values(worksheet: Any) -> int:
    """Count the closing tags of cell values, which rejects an oversized workbook much sooner than parsing does."""
    with worksheet._get_source() as xml:
        chunks = iter(partial(xml.read, limits.MB), b"")
        return sum(chunk.count(b"</v>") + chunk.count(b"</is>") for chunk in chunks)


def _read_sheet(workbook: Any, worksheet: Any, relationships: dict[str, Any]) -> Sheet:
    sheet, get_style = Sheet(worksheet.title), cache(partial(_get_cell_style, workbook))
    with worksheet._get_source() as xml:
        # openpyxl's public row iterator fills in blank rows and columns, and omits the merged ranges.
        parser = _FormulaFallbackParser(xml, worksheet._shared_strings, data_only=True, rich_text=True)
        for row, cells in parser.parse():
            for cell in cells:
                if cell["value"] is not None:
                    style = get_style(cell["style_id"] or 0)
                    text = _format_cell(cell["value"], style, workbook)
                    stored_value = ""
                    if type(cell["value"]) in (int, float):
                        stored_value = format_stored_value(
                            cell["value"], style.format_code, text, workbook.epoch
                        )
                    sheet.set_cell(
                        row, cell["column"], text, is_bold=style.is_bold, stored_value=stored_value
                    )
                    if "url" in cell:
                        sheet.set_link(row, cell["column"], cell["url"])
    for link in parser.hyperlinks.hyperlink:
        if link.id in relationships:
            left, top, _, _ = range_boundaries(link.ref)
            fragment = f"#{link.location}" if link.location else ""
            sheet.set_link(top, left, relationships[link.id].target + fragment)
    for merged_range in parser.merged_cells.mergeCell if parser.merged_cells else ():
        sheet.merge_cells(
            merged_range.min_row, merged_range.min_col, merged_range.max_row, merged_range.max_col
        )
    return sheet


def _get_cell_style(workbook: Any, style_id: int) -> _CellStyle:
    style = workbook._cell_styles[style_id]
    if style.numFmtId >= BUILTIN_FORMATS_MAX_SIZE:
        format_code = workbook._number_formats[style.numFmtId - BUILTIN_FORMATS_MAX_SIZE]
    else:
        format_code = LOCALE_FORMATS.get(style.numFmtId) or BUILTIN_FORMATS.get(style.numFmtId, "General")
    font = workbook._fonts[style.fontId]
    return _CellStyle(format_code, bool(font.b), bool(font.strike))


def _convert_run(run: Any, style: _CellStyle) -> Run:
    """Convert one run of a rich text. A run without a font has the font of its cell."""
    if isinstance(run, str):
        return create_run(run, is_struck=style.is_struck)
    return create_run(
        run.text, is_struck=bool(run.font.strike), is_superscript=run.font.vertAlign == "superscript"
    )


def _format_cell(value: object, style: _CellStyle, workbook: Any) -> str:
    if isinstance(value, CellRichText):
        return str(unescape(join_runs(_convert_run(run, style) for run in value)))
    if style.is_struck:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return format_number(value, style.format_code, workbook.epoch)
    return (
        str(value).removesuffix(" 00:00:00") if isinstance(value, date | time) else str(unescape(str(value)))
    )
