"""Parses the XML format of Excel 2003, which reporting tools export with the extension `.xls` or `.xml`."""

from datetime import datetime
from typing import Any

from openpyxl.utils.datetime import to_excel

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.sheets.number_formats import format_number, format_stored_value
from citewell_knowledge.parsers.sheets.sheet import Sheet
from citewell_knowledge.parsers.xml_prose import extract_prose

_NAMESPACE = "{urn:schemas-microsoft-com:office:spreadsheet}"
WORKBOOK_TAG = f"{_NAMESPACE}Workbook"
_NAMED_FORMATS = {
    **dict.fromkeys(("General Number", "Yes/No", "True/False", "On/Off", "General Date"), "General"),
    **dict.fromkeys(("Short Date", "Medium Date", "Long Date"), "yyyy-mm-dd"),
    **dict.fromkeys(("Short Time", "Medium Time", "Long Time"), "hh:mm:ss"),
    **dict.fromkeys(("Standard", "Currency", "Euro Currency"), "#,##0.00"),
    "Fixed": "0.00",
    "Percent": "0.00%",
    "Scientific": "0.00E+00",
}


def convert_workbook(workbook: Any, metadata: Metadata) -> Document:
    builder = DocumentBuilder()
    # The attributes of the font and the number format of each style.
    styles = {
        style.get(f"{_NAMESPACE}ID"): {name: value for child in style for name, value in child.items()}
        for style in workbook.iter(f"{_NAMESPACE}Style")
    }
    for worksheet in workbook.iterchildren(f"{_NAMESPACE}Worksheet"):
        if "Hidden" in worksheet.findtext("{*}WorksheetOptions/{*}Visible", ""):
            continue
        sheet, row = Sheet(worksheet.get(f"{_NAMESPACE}Name", "")), 0
        for row_element in worksheet.iter(f"{_NAMESPACE}Row"):
            row, column = _get_integer(row_element, "Index", row + 1), 0
            for cell in row_element.iterchildren(f"{_NAMESPACE}Cell"):
                column = _get_integer(cell, "Index", column + 1)
                style_id = cell.get(f"{_NAMESPACE}StyleID") or row_element.get(f"{_NAMESPACE}StyleID")
                _add_cell(sheet, row, column, cell, styles.get(style_id, {}))
                bottom, right = (
                    row + _get_integer(cell, "MergeDown"),
                    column + _get_integer(cell, "MergeAcross"),
                )
                if (bottom, right) != (row, column):
                    sheet.merge_cells(row, column, bottom, right)
                column = right
            row += _get_integer(row_element, "Span")
        sheet.flush_rows(builder)
    return builder.build_document("spreadsheetml", metadata)


def _add_cell(sheet: Sheet, row: int, column: int, cell: Any, style: dict[str, str]) -> None:
    data = cell.find(f"{_NAMESPACE}Data")
    if data is None or style.get(f"{_NAMESPACE}StrikeThrough") == "1":
        return
    text, stored_value, data_type = extract_prose(data).strip(), "", data.get(f"{_NAMESPACE}Type")
    format_code = style.get(f"{_NAMESPACE}Format", "General")
    format_code = _NAMED_FORMATS.get(format_code, format_code)
    if text and data_type == "Boolean":
        text = "FALSE" if text == "0" else "TRUE"
    elif text and data_type in ("Number", "DateTime"):
        value = (
            float(text)
            if data_type == "Number"
            else to_excel(datetime.fromisoformat(text).replace(tzinfo=None))
        )
        if data_type == "DateTime" and format_code == "General":
            format_code = "yyyy-mm-dd hh:mm" if value % 1 else "yyyy-mm-dd"
        text = format_number(value, format_code)
        stored_value = format_stored_value(value, format_code, text)
    sheet.set_cell(
        row, column, text, is_bold=style.get(f"{_NAMESPACE}Bold") == "1", stored_value=stored_value
    )
    if url := cell.get(f"{_NAMESPACE}HRef"):
        sheet.set_link(row, column, url)


def _get_integer(element: Any, attribute_name: str, default: int = 0) -> int:
    return int(element.get(_NAMESPACE + attribute_name, default))
