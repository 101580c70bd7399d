"""Tests that spreadsheets are parsed as they are displayed: regions, captions, units, styles and pictures."""

import io
import subprocess
import zipfile

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.drawing.image import Image
from openpyxl.styles import Font

from citewell_knowledge.chunking import chunk_document
from citewell_knowledge.parsers.libreoffice import find_libreoffice
from tests.knowledge.parsers.test_office_fidelity import DIAGRAM_DATA, DIAGRAM_NAMESPACE, DIAGRAM_TEXT
from tests.support.documents import build_archive, render_text_image, serialize_document

HOTELS = ["Grade: Junior | Hotel cap: 120", "Grade: Senior | Hotel cap: 180"]
MEALS = ["City: Oslo | Meal cap: 65", "City: Porto | Meal cap: 38"]
SIDE_BY_SIDE_CSV = "Grade,Hotel cap,,City,Meal cap\nJunior,120,,Oslo,65\nSenior,180,,Porto,38"


def build_workbook(csv_text):
    workbook = Workbook()
    for line in csv_text.split("\n"):
        workbook.active.append([cell or None for cell in line.split(",")])
    return workbook


def list_records(document):
    return [block.text for block in document.blocks if block.kind == "record"]


@pytest.fixture(params=["csv", "xlsx"])
def parse_grid(request, parse_content):
    if request.param == "csv":
        return lambda text: parse_content("a.csv", text)
    return lambda text: parse_content("a.xlsx", serialize_document(build_workbook(text)))


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        (SIDE_BY_SIDE_CSV, HOTELS + MEALS),
        (SIDE_BY_SIDE_CSV.replace(",,", ",,,,"), HOTELS + MEALS),
        (
            "A,B,C,D,E\nx,1,2,3,4\ny,5,6,7,8\n\n" + SIDE_BY_SIDE_CSV,
            ["A: x | B: 1 | C: 2 | D: 3 | E: 4", "A: y | B: 5 | C: 6 | D: 7 | E: 8", *HOTELS, *MEALS],
        ),
        (
            "Hotels,,,Meals\n" + SIDE_BY_SIDE_CSV,
            [f"Hotels | {row}" for row in HOTELS] + [f"Meals | {row}" for row in MEALS],
        ),
        (
            "Size,Fee,,Size,Tax\n1,5,,3,7\n2,6,,4,8",
            ["Size: 1 | Fee: 5", "Size: 2 | Fee: 6", "Size: 3 | Tax: 7", "Size: 4 | Tax: 8"],
        ),
        (
            "Item,Plan,,Actual,Gap\nRent,5,,6,1\nFuel,7,,9,2",
            ["Item: Rent | Plan: 5 | Actual: 6 | Gap: 1", "Item: Fuel | Plan: 7 | Actual: 9 | Gap: 2"],
        ),
    ],
    ids=["gap", "wide gap", "below a wide table", "titles", "numeric", "spacer column"],
)
def test_side_by_side_tables_are_separated(parse_grid, grid, expected):
    assert list_records(parse_grid(grid)) == expected


def test_rows_repeat_the_caption_and_period_of_their_table(parse_grid):
    grid = "\n\n".join(
        f"In millions of CHF,,January-June {year}\n,Sales,Profit\nCoffee,{sales},5\nWater,90,2"
        for year, sales in ((2023, 312), (2022, 319))
    )
    document = parse_grid(grid)
    assert [record for record in list_records(document) if "Coffee" in record] == [
        "In millions of CHF | January-June 2023 | Coffee | Sales: 312 | Profit: 5",
        "In millions of CHF | January-June 2022 | Coffee | Sales: 319 | Profit: 5",
    ]
    assert all("2022" in chunk.text for chunk in chunk_document(document) if "319" in chunk.text)


@pytest.mark.parametrize(
    ("title", "prefix"), [("Budget 2026", "Budget 2026 | "), ("Exported 2026-03-09", ""), ("Budget", "")]
)
def test_single_table_repeats_its_caption_only_if_it_has_a_period(parse_grid, title, prefix):
    assert list_records(parse_grid(f"{title}\nItem,Cost\nRent,5")) == [prefix + "Item: Rent | Cost: 5"]


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ("item,amount,mass\n,$,kg\nBolt,4,2", ["item: Bolt | amount ($): 4 | mass (kg): 2"]),
        ("item,amount,speed\n-,(EUR),[km/h]\nBolt,4,2", ["item: Bolt | amount (EUR): 4 | speed (km/h): 2"]),
        ("名称,金额\n,万元\n甲,4", ["名称: 甲 | 金额 (万元): 4"]),
        ("size,unit\nm,kg\nl,g", ["size: m | unit: kg", "size: l | unit: g"]),
    ],
)
def test_units_row_belongs_to_the_header(parse_grid, grid, expected):
    assert list_records(parse_grid(grid)) == expected


def test_unmerged_group_labels_apply_to_their_columns(parse_grid):
    assert list_records(parse_grid("Zone,,2025,,2026\n,Plan,Actual,Plan,Actual\nNorth,1,2,3,4")) == [
        "Zone: North | 2025 Plan: 1 | 2025 Actual: 2 | 2026 Plan: 3 | 2026 Actual: 4"
    ]


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["xlsx", "ods", "xls"])
def test_struck_text_superscripts_links_and_pictures(parse_content, tmp_path, extension):
    workbook = build_workbook("Item,Price,Guide\nPass,,Rules\nOld pass,19,\nTank,,")
    sheet = workbook.active
    sheet["B2"] = CellRichText(TextBlock(InlineFont(strike=True), "25 "), "32 euros")
    sheet["C2"].hyperlink = "https://example.com/rules"
    sheet["A3"].font = sheet["B3"].font = Font(strike=True)
    sheet["B4"] = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "3"))
    sheet.add_image(Image(io.BytesIO(serialize_document(render_text_image("Gate code 4471"), "PNG"))), "A7")
    workbook.save(tmp_path / "a.xlsx")
    if extension != "xlsx":
        command = [
            find_libreoffice(),
            f"-env:UserInstallation={tmp_path.as_uri()}",
            "--convert-to",
            extension,
        ]
        subprocess.run([*command, "a.xlsx"], cwd=tmp_path, check=True, capture_output=True)
    document = parse_content(f"a.{extension}", (tmp_path / f"a.{extension}").read_bytes())
    assert list_records(document) == [
        "Item: Pass | Price: 32 euros | Guide: [Rules](https://example.com/rules)",
        "Item: Tank | Price: 10^3",
    ]
    if extension == "xls":
        assert [warning.code for warning in document.warnings] == ["PICTURE_UNREADABLE"]
    else:
        assert (document.blocks[-1].text, document.blocks[-1].locator.rows) == ("Gate code 4471", (7, 7))


def test_parse_xlsx_reads_link_formulas_and_properties(parse_content):
    workbook = build_workbook("Item,Guide\nPass,")
    workbook.active["B2"] = '=HYPERLINK("https://example.com/a","Rules")'
    workbook.properties.title, workbook.properties.keywords = "Fees", "travel"
    document = parse_content("a.xlsx", serialize_document(workbook))
    assert list_records(document) == ["Item: Pass | Guide: [Rules](https://example.com/a)"]
    assert (document.metadata.title, document.metadata.properties) == ("Fees", {"keywords": "travel"})


def build_chart_workbook(data_sheet_state):
    workbook = build_workbook("Item,Cost\nRent,5")
    data_sheet = workbook.create_sheet("Chart's data")
    data_sheet.sheet_state = data_sheet_state
    for sheet, title in ((workbook.active, "Costs by item"), (workbook.create_chartsheet(), "Trend")):
        chart = BarChart()
        chart.title = title
        chart.add_data(Reference(data_sheet, 1, 1, 1, 2))
        sheet.add_chart(chart)
    return serialize_document(workbook)


@pytest.mark.parametrize(("state", "expected_codes"), [("visible", []), ("hidden", ["CHART_UNREADABLE"] * 2)])
def test_parse_xlsx_reads_chart_titles_and_reports_unread_values(parse_content, state, expected_codes):
    document = parse_content("a.xlsx", build_chart_workbook(state))
    assert document.text.endswith("Costs by item\n\nTrend")
    assert [warning.code for warning in document.warnings] == expected_codes


def test_parse_xlsx_extracts_smartart_as_list(parse_content):
    with zipfile.ZipFile(io.BytesIO(build_chart_workbook("visible"))) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    drawing = parts["xl/drawings/drawing1.xml"].replace("<c:chart ", f'<relIds xmlns="{DIAGRAM_NAMESPACE}" ')
    parts |= {
        "xl/drawings/drawing1.xml": drawing.replace("r:id=", "r:dm="),
        "xl/charts/chart1.xml": DIAGRAM_DATA,
    }
    assert DIAGRAM_TEXT in parse_content("a.xlsx", build_archive(parts)).text


@pytest.mark.parametrize("file_name", ["a.xls", "a.xml"])
def test_excel_2003_xml_is_parsed_as_a_workbook(parse_content, file_name):
    namespace = "urn:schemas-microsoft-com:office:spreadsheet"
    header = "".join(f'<Cell><Data ss:Type="String">{name}</Data></Cell>' for name in ("Day", "Note", "Rate"))
    content = f"""<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
    <Workbook xmlns="{namespace}" xmlns:ss="{namespace}">
    <Styles><Style ss:ID="p"><NumberFormat ss:Format="Percent"/></Style></Styles>
    <Worksheet ss:Name="Fees"><Table>
    <Row>{header}</Row>
    <Row ss:Index="3"><Cell><Data ss:Type="DateTime">2026-03-09T00:00:00.000</Data></Cell>
    <Cell ss:Index="3" ss:StyleID="p"><Data ss:Type="Number">0.125</Data></Cell></Row>
    </Table></Worksheet></Workbook>"""
    block = parse_content(file_name, content).blocks[-1]
    assert (block.text, block.locator.sheet, block.locator.rows) == (
        "Day: 2026-03-09 | Rate: 12.50%",
        "Fees",
        (3, 3),
    )


def test_utf16_html_named_xls_is_parsed(parse_content):
    content = "<table><tr><th>Zone<th>Fee<tr><td>East<td>140</table>".encode("utf-16")
    assert list_records(parse_content("a.xls", content)) == ["Zone: East | Fee: 140"]
