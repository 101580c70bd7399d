"""Parses XLS, the binary format of Excel 97 to 2003."""

import io
import struct
from itertools import pairwise
from pathlib import Path
from typing import Any

import xlrd
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from xlrd.compdoc import SIGNATURE, CompDoc

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.inline import join_runs
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.sheets.number_formats import (
    LOCALE_FORMATS,
    format_number,
    format_stored_value,
)
from citewell_knowledge.parsers.sheets.sheet import Sheet, create_run

_SUPERSCRIPT_ESCAPEMENT = 1
_END_OF_FILE_RECORD, _PASSWORD_RECORD, _DRAWING_GROUP_RECORD = 0x000A, 0x002F, 0x00EB
# The header of the drawing group's image store ([MS-ODRAW] 2.2.20), after its version and count.
_IMAGE_STORE_TYPE = b"\x01\xf0"


def parse_xls(path: Path, options: ParseOptions) -> Document:
    content = path.read_bytes()
    records = _read_global_records(content)
    if _PASSWORD_RECORD in records:
        raise ParseError("FILE_ENCRYPTED", "The workbook is encrypted. Save it without a password.")
    workbook = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, encoding_override=options.encoding
    )
    builder = DocumentBuilder()
    if _IMAGE_STORE_TYPE in records.get(_DRAWING_GROUP_RECORD, b""):
        detail = "Pictures in an XLS workbook are not read. Save it as XLSX."
        builder.add_warning("PICTURE_UNREADABLE", detail, {})
    for worksheet in workbook.sheets():
        if worksheet.visibility:
            continue
        sheet = Sheet(worksheet.name)
        for row, cells in enumerate(worksheet.get_rows(), 1):
            for column, cell in enumerate(cells, 1):
                if cell.value != "":
                    style = workbook.xf_list[cell.xf_index]
                    is_bold = workbook.font_list[style.font_index].weight >= 700
                    text, stored_value = _format_cell(cell, style.format_key, workbook)
                    runs = worksheet.rich_text_runlist_map.get((row - 1, column - 1), [])
                    text = _format_runs(text, [(0, style.font_index), *runs], workbook)
                    sheet.set_cell(row, column, text, is_bold=is_bold, stored_value=stored_value)
        for link in worksheet.hyperlink_list:
            if link.type == "url":
                fragment = f"#{link.textmark}" if link.textmark else ""
                sheet.set_link(link.frowx + 1, link.fcolx + 1, link.url_or_path + fragment)
        for top, bottom, left, right in worksheet.merged_cells:
            sheet.merge_cells(top + 1, left + 1, bottom, right)
        sheet.flush_rows(builder)
    return builder.build_document("xlrd")


def _read_global_records(content: bytes) -> dict[int, bytes]:
    """Return the first record of each type in the workbook's globals substream ([MS-XLS] 2.1.7.20.3)."""
    if content.startswith(SIGNATURE):
        container = CompDoc(content, logfile=io.StringIO())
        content = container.get_named_stream("Workbook") or container.get_named_stream("Book") or b""
    records: dict[int, bytes] = {}
    offset = 0
    while offset + 4 <= len(content) and _END_OF_FILE_RECORD not in records:
        record_type, size = struct.unpack_from("<HH", content, offset)
        offset += 4 + size
        records.setdefault(record_type, content[offset - size : offset])
    return records


def _format_runs(text: str, runs: list[tuple[int, int]], workbook: Any) -> str:
    """Format `text`, given the start offset and the font index of each of its `runs`."""
    return join_runs(
        create_run(
            text[start:end],
            is_struck=bool(workbook.font_list[font_index].struck_out),
            is_superscript=workbook.font_list[font_index].escapement == _SUPERSCRIPT_ESCAPEMENT,
        )
        for (start, font_index), (end, _) in pairwise([*runs, (len(text), 0)])
    )


def _format_cell(cell: Any, format_id: int, workbook: Any) -> tuple[str, str]:
    """Return the text of `cell`, and its stored value if that differs."""
    if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        format_code = LOCALE_FORMATS.get(format_id) or workbook.format_map[format_id].format_str or "General"
        epoch = MAC_EPOCH if workbook.datemode else WINDOWS_EPOCH
        text = format_number(cell.value, format_code, epoch)
        return text, format_stored_value(cell.value, format_code, text, epoch)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if cell.value else "FALSE", ""
    return str(xlrd.error_text_from_code[cell.value] if cell.ctype == xlrd.XL_CELL_ERROR else cell.value), ""
