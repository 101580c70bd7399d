"""Tests of the spreadsheet and CSV parsers."""

import datetime
import io
import tracemalloc
import zipfile

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from citewell_knowledge.chunking import chunk_document
from citewell_knowledge.parsers.sheets.number_formats import format_number
from tests.support.documents import serialize_document

STAFF_CSV = "名前,部署,住所\n山田太郎,営業部,東京都\n田中花子,人事部,大阪市\n"
STOCK_ROWS = ["Item,Count,Place", *(f"KX-{1000 + n},{n},Shelf {n % 7}" for n in range(60))]


def build_workbook(**sheets):
    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return workbook


def list_block_texts(document):
    return [block.text for block in document.blocks]


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("ascii_row_count", [0, 1000])
def test_parse_csv_detects_encoding(parse_content, encoding, ascii_row_count):
    table = "name,unit,town\n" + "ann,sales,york\n" * ascii_row_count + STAFF_CSV
    assert parse_content("a.csv", table.encode(encoding)).text == parse_content("a.csv", table).text
    assert "山田太郎" in parse_content("a.csv", table).text


@pytest.mark.parametrize(
    "content",
    [
        "\r\n".join(STOCK_ROWS),
        "\r".join(STOCK_ROWS),
        "\n\n".join(STOCK_ROWS),
        "\n".join(STOCK_ROWS).replace(",", ";"),
        "\n".join(STOCK_ROWS).replace(",", "\t"),
        "\n".join(STOCK_ROWS).replace(",", ", "),
        "sep=|\n" + "\n".join(STOCK_ROWS).replace(",", "|"),
        ",,\n" + ",,\n".join(STOCK_ROWS),
        "\n".join('"' + row.replace(",", '","') + '"' for row in STOCK_ROWS),
        "\n".join(STOCK_ROWS[:30] + STOCK_ROWS[:1] + STOCK_ROWS[30:]),
    ],
    ids=lambda content: repr(content[:22]),
)
def test_csv_dialects_yield_same_chunks(parse_content, content):
    expected_chunks = chunk_document(parse_content("a.csv", "\n".join(STOCK_ROWS)))
    assert [chunk.text for chunk in chunk_document(parse_content("a.csv", content))] == [
        chunk.text for chunk in expected_chunks
    ]


def test_parse_csv_separates_title_rows_and_keeps_row_numbers(parse_content):
    title, *chunks = chunk_document(parse_content("a.csv", "Stock list,,\nMarch\n\n" + "\n".join(STOCK_ROWS)))
    assert title.text == "Stock list\n\nMarch"
    assert [chunk.text for chunk in chunks] == [
        chunk.text for chunk in chunk_document(parse_content("a.csv", "\n".join(STOCK_ROWS)))
    ]
    assert (chunks[0].locator.rows[0], chunks[-1].locator.rows[1]) == (4, 64)


def test_text_cells_are_not_reformatted(parse_content):
    row = ["00731", "NA", "4E2", "1234567890123456789"]
    expected = "a: 00731 | b: NA | c: 4E2 | d: 1234567890123456789"
    assert list_block_texts(parse_content("a.csv", "a,b,c,d\n" + ",".join(row)))[1] == expected
    assert (
        list_block_texts(
            parse_content("a.xlsx", serialize_document(build_workbook(S=[["a", "b", "c", "d"], row])))
        )[1]
        == expected
    )


def test_table_without_header_has_no_labels(parse_content):
    assert list_block_texts(parse_content("a.csv", "Bolt,12\nNut,30")) == ["Bolt | 12", "Nut | 30"]


def test_unpaired_quote_is_literal_in_tsv_and_rejected_in_csv(parse_content, capture_error):
    assert list_block_texts(parse_content("a.tsv", 'name\tnote\nBolt\t"Best" one\nNut\t"open'))[1:] == [
        'name: Bolt | note: "Best" one',
        'name: Nut | note: "open',
    ]
    error = capture_error("a.csv", 'name,note\nBolt,"open\nNut,fine\n')
    assert (error.code, "row 2" in error.detail) == ("INVALID_CSV", True)


def test_parse_xlsx_applies_number_formats(parse_content):
    workbook = build_workbook(
        S=[["Day", "Share", "Code", "Sum"], [datetime.date(2026, 3, 9), 0.125, 731, 0.1 + 0.2]]
    )
    workbook["S"]["B2"].number_format, workbook["S"]["C2"].number_format = "0.0%", "00000"
    assert (
        list_block_texts(parse_content("a.xlsx", serialize_document(workbook)))[1]
        == "Day: 2026-03-09 | Share: 12.5% | Code: 00731 | Sum: 0.3"
    )


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (1234.5, "#,##0.00", "1,234.50"),
        (-1234.5, '"$"#,##0_);[Red]\\("$"#,##0\\)', "($1,235)"),
        (-5, "[$€-407]0.00", "-€5.00"),
        (0, '_-* #,##0_-;-* #,##0_-;_-* "-"??_-;_-@_-', "-"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.0", "0.0"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (12345, "0.00E+00", "1.23E+04"),
        (5551234, "000-0000", "555-1234"),
        (1.75, "# ?/?", "1 3/4"),
        (1500, '[>=1000]0.0,"k";0', "1.5k"),
        (7, 'General" kg"', "7 kg"),
        (46090, "d mmm yyyy", "9 Mar 2026"),
        (46090, "dd.mm.yyyy", "09.03.2026"),
        (46090, 'yyyy"年"m"月"d"日"', "2026年3月9日"),
        (46090, "[$-F800]dddd\\,\\ mmmm\\ d", "Monday, March 9"),
        (46090.5625, "h:mm AM/PM", "1:30 PM"),
        (1.5, "[h]:mm:ss", "36:00:00"),
    ],
)
def test_format_number_applies_format_code(value, code, expected):
    assert format_number(value, code) == expected


def test_parse_xlsx_fills_merged_cells_and_skips_hidden_sheets(parse_content):
    staff = [["Unit", "Name"], *([None if n else "Sales", f"Person {n}"] for n in range(5))]
    workbook = build_workbook(
        Staff=staff, Empty=[["Only", "Header"]], Third=[["Key", "Value"], ["door", 42]], Old=[["x"]]
    )
    workbook["Staff"].merge_cells("A2:A6")
    workbook["Old"].sheet_state = "hidden"
    locations = {
        block.text: (block.locator.sheet, block.locator.rows)
        for block in parse_content("a.xlsx", serialize_document(workbook)).blocks
    }
    assert locations["Unit: Sales | Name: Person 4"] == ("Staff", (6, 6))
    assert locations["Only | Header"] == ("Empty", (1, 1))
    assert locations["Key: door | Value: 42"] == ("Third", (2, 2))
    assert "x" not in locations


def test_parse_xlsx_detects_grouped_headers_and_second_table(parse_content):
    rows = [["Region", "Sales"], [None, "Plan", "Actual"], ["North", 10, 12], [], ["Costs"]]
    workbook = build_workbook(S=[*rows, ["Item", "Net", "Tax"], ["Rent", 5, 1], [], ["Figures in thousands"]])
    workbook["S"].merge_cells("B1:C1")
    document = parse_content("a.xlsx", serialize_document(workbook))
    assert list_block_texts(document)[2:] == [
        "Region: North | Sales Plan: 10 | Sales Actual: 12",
        "Costs",
        "Item | Net | Tax",
        "Costs | Item: Rent | Net: 5 | Tax: 1",
        "Figures in thousands",
    ]
    assert next(chunk.context for chunk in chunk_document(document) if "Rent" in chunk.text) == "S\nCosts"


def test_parse_xlsx_uses_little_memory_for_sparse_sheet(parse_content):
    workbook = build_workbook(S=[["Item", "Count"]])
    row_numbers = [*range(2, 52), *range(3052, 3102)]
    for row_number in row_numbers:
        workbook["S"].cell(row_number, 1, f"Item {row_number}")
        workbook["S"].cell(row_number, 2, row_number)
    workbook["S"].cell(1_048_576, 16_384).font = Font(bold=True)
    content = serialize_document(workbook)
    tracemalloc.start()
    try:
        document = parse_content("a.xlsx", content)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [block.locator.rows[0] for block in document.blocks[1:]] == row_numbers
    assert document.blocks[-1].text == "Item: Item 3101 | Count: 3101"
    assert peak_bytes < 20_000_000


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('<c r="C2"><f>B2*2</f><v/></c>', " | Total: =B2*2"),
        ('<c r="C2" t="str"><f t="array" ref="C2">B2*2</f></c>', " | Total: =B2*2"),
        ('<c r="C2"><f>B2*2</f><v>8</v></c>', " | Total: 8"),
        ('<c r="C2" t="str"><f>""</f><v></v></c>', ""),
    ],
)
def test_parse_xlsx_uses_formula_result_or_source(parse_content, cell, expected):
    rows = [["Item", "Count", "Total"], ["Seal", 4, 777], ["Pump", 5, 10]]
    patched_file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(serialize_document(build_workbook(S=rows)))) as source_archive,
        zipfile.ZipFile(patched_file, "w") as patched_archive,
    ):
        for name in source_archive.namelist():
            patched_archive.writestr(
                name, source_archive.read(name).replace(b'<c r="C2" t="n"><v>777</v></c>', cell.encode())
            )
    assert (
        list_block_texts(parse_content("a.xlsx", patched_file.getvalue()))[1]
        == "Item: Seal | Count: 4" + expected
    )
