"""Tests that queries over a spreadsheet use its stored values, not the text that its number formats display."""

from datetime import date

import pytest
from openpyxl import Workbook

from citewell_knowledge.parsers.dispatch import parse_file
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.tables.database import TableDatabase
from tests.knowledge.parsers.samples import convert_content
from tests.support.documents import serialize_document

# The label, number format, stored values and expected query results of each column.
COLUMNS = [
    ("Item", "General", ["Rent", "Fuel"], ["Rent", "Fuel"]),
    ("Hours", "0", [1.4, 2.4], [1.4, 2.4]),
    ("Fee", '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', [0, -5.125], [0, -5.125]),
    ("Sales", "#,##0,", [1234567, 400], [1234567, 400]),
    ("Share", "0%", [0.1234, 0.5], [12.34, 50]),
    ("Day", "dd/mm/yyyy", [date(2026, 2, 1), date(2026, 4, 3)], ["2026-02-01", "2026-04-03"]),
    ("Code", "00000", [731, 12], ["00731", "00012"]),
]


def parse_workbook(tmp_path, extension):
    workbook = Workbook()
    for column, (label, number_format, values, _) in enumerate(COLUMNS, 2):
        for row, value in enumerate([label, *values], 1):
            workbook.active.cell(row, column, value).number_format = number_format
    content = serialize_document(workbook)
    path = tmp_path / "file"
    path.write_bytes(content if extension == "xlsx" else convert_content(content, "xlsx", extension))
    return Document.from_bytes(parse_file(path, f"costs.{extension}", ParseOptions()).to_bytes())


def fetch_rows(document, sql):
    return TableDatabase(document, "costs.xlsx").run_query(sql, 10, 30).rows


@pytest.mark.parametrize(
    "extension", ["xlsx", *(pytest.param(name, marks=pytest.mark.slow) for name in ("xls", "ods"))]
)
def test_queries_use_stored_values(tmp_path, extension):
    document = parse_workbook(tmp_path, extension)
    assert "Item: Rent | Hours: 1 |" in document.text
    assert fetch_rows(document, "FROM costs") == [[column[3][row] for column in COLUMNS] for row in (0, 1)]


def test_edited_and_inserted_cells_have_no_stored_value(tmp_path):
    document = parse_workbook(tmp_path, "xlsx")
    text = document.text.replace("Rent | Hours: 1", "Rent | Hours: 7").replace("Fuel", "Diesel")
    edited = document.replace_text(text + "\nItem: Lamp | Hours: 2")
    assert fetch_rows(edited, "SELECT Item, Hours, Sales FROM costs") == [
        ["Rent", 7, 1234567],
        ["Diesel", 2.4, 400],
        ["Lamp", 2, None],
    ]
    assert b'"1.4"' not in edited.to_bytes()
