"""Tests of table detection and table structure in PDFs."""

import random
import textwrap

import pytest
from reportlab.platypus import Table

from tests.support.documents import build_pdf, draw_lines, generate_sentence

ALL_CELLS = ((0, 0), (-1, -1))
BORDER_STYLES = ["grid", "rows", "columns", "three rulings", "first column", "shaded", "none"]


def build_border_commands(border_style, header_count):
    three_rulings = [
        ("LINEABOVE", (0, 0), (-1, 0), 1, "black"),
        ("LINEBELOW", (0, header_count - 1), (-1, header_count - 1), 0.5, "black"),
        ("LINEBELOW", (0, -1), (-1, -1), 1, "black"),
    ]
    return {
        "grid": [("GRID", *ALL_CELLS, 0.5, "black")],
        "rows": [*three_rulings, ("LINEBELOW", (0, header_count), (-1, -1), 0.5, "black")],
        "columns": [*three_rulings, ("LINEBEFORE", *ALL_CELLS, 0.5, "black")],
        "three rulings": three_rulings,
        "first column": [*three_rulings, ("LINEAFTER", (0, 0), (0, -1), 0.5, "black")],
        "shaded": [("ROWBACKGROUNDS", *ALL_CELLS, ["lightgrey", "lightblue"])],
        "none": [],
    }[border_style]


def build_table_pdf(rows, commands, caption="Table 1. Results"):
    def draw_page(canvas):
        prose = textwrap.wrap(generate_sentence(random.Random(1), 50), 95)
        draw_lines(canvas, prose, y=780)
        draw_lines(canvas, [caption], y=712, font="Helvetica-Bold")
        table = Table(rows, style=[("FONT", *ALL_CELLS, "Helvetica", 8, 9.5), *commands])
        _, height = table.wrapOn(canvas, 500, 600)
        table.drawOn(canvas, 72, 700 - height)
        draw_lines(canvas, prose, y=675 - height)

    return build_pdf(draw_page)


def extract_rows(document):
    """Return the cells of each table row, without column labels."""
    return [
        [cell.rpartition(": ")[2] for cell in block.text.split(" | ")]
        for block in document.blocks
        if block.kind in ("header", "row", "record")
    ]


def generate_label(rng, max_word_count, width):
    words = generate_sentence(rng, rng.randint(1, max_word_count)).rstrip(".")
    return "\n".join(textwrap.wrap(words, width))


def generate_table(rng):
    """Return the rows of a table with wrapped, empty and merged cells, its header's height and its commands."""
    group_count, is_numeric = rng.randint(1, 3), rng.random() < 0.7
    column_count = 2 * group_count if is_numeric else group_count
    rows = [[generate_label(rng, 2, 9) for _ in range(column_count + 1)]]
    commands = []
    if is_numeric and rng.random() < 0.5:
        group_labels = [cell for i in range(group_count) for cell in (f"Site {'ABC'[i]}", "")]
        rows = [[rows[0][0], *group_labels], ["", *["Count", "Share\nof total"] * group_count]]
        commands = [("SPAN", (1 + 2 * i, 0), (2 + 2 * i, 0)) for i in range(group_count)]
        commands.append(("SPAN", (0, 0), (0, 1)))
    header_count = len(rows)
    for row_index in range(rng.randint(4, 9)):
        cells = [
            rng.choice(
                [f"{rng.randint(1, 99_999):,}", f"{rng.uniform(-9, 99):.1f}", "–"][: 3 if row_index else 2]
            )
            if is_numeric
            else generate_label(rng, 9, 24)
            for _ in range(column_count)
        ]
        if row_index and column_count > 2 and rng.random() < 0.2:
            cells[rng.randrange(column_count)] = ""
        rows.append([generate_label(rng, 6, 24), *cells])
    padding = rng.choice([1, 3, 6])
    commands += [
        ("VALIGN", *ALL_CELLS, rng.choice(["TOP", "MIDDLE", "BOTTOM"])),
        ("ALIGN", (1, 0), (-1, -1), rng.choice(["LEFT", "CENTER", "RIGHT"]) if is_numeric else "LEFT"),
        ("ALIGN", (1, 0), (-1, 0), "CENTER" if header_count > 1 else "LEFT"),
        ("FONT", (0, 0), (-1, header_count - 1), rng.choice(["Helvetica", "Helvetica-Bold"]), 8, 9.5),
        ("TOPPADDING", *ALL_CELLS, padding),
        ("BOTTOMPADDING", *ALL_CELLS, padding),
    ]
    return rows, header_count, commands


@pytest.mark.parametrize("border_style", BORDER_STYLES)
@pytest.mark.parametrize("seed", range(12))
def test_random_table_has_the_same_rows_with_any_borders(parse_content, border_style, seed):
    rows, header_count, commands = generate_table(random.Random(seed))
    content = build_table_pdf(rows, commands + build_border_commands(border_style, header_count))
    expected_rows = [[cell.replace("\n", " ") for cell in row if cell] for row in rows]
    actual_rows = extract_rows(parse_content("a.pdf", content))
    # A grid repeats a cell that spans rows.
    if header_count > 1 and actual_rows[1][0] == expected_rows[0][0]:
        del actual_rows[1][0]
    assert actual_rows == expected_rows


def test_typed_table_with_leaders_and_rulings(parse_content):
    lines = [
        "-----------------------------------------",
        "                     Design effect",
        "                  -----------------------",
        "Proportion           1.0     1.5     2.0",
        "-----------------------------------------",
        "0.99 ...........     800   1,200   1,600",
        "0.95 ...........     160     240     320",
        "0.56-0.74 ......      30      45      60",
        "-----------------------------------------",
    ]
    document = parse_content("a.pdf", build_pdf(lambda canvas: draw_lines(canvas, lines, font="Courier")))
    assert extract_rows(document) == [
        ["Proportion", "Design effect"],
        ["1.0", "1.5", "2.0"],
        ["0.99", "800", "1,200", "1,600"],
        ["0.95", "160", "240", "320"],
        ["0.56-0.74", "30", "45", "60"],
    ]


def test_detached_currency_signs_and_section_labels(parse_content):
    rows = [["", "", "2025", "", "2026"], ["Assets", "", "", "", ""], ["Cash", "$", "1,200", "$", "980"]]
    rows += [["Stock", "", "45", "", "(12)"], ["Liabilities", "", "", "", ""], ["Loans", "$", "7", "$", "9"]]
    document = parse_content("a.pdf", build_table_pdf(rows, [("ALIGN", (1, 0), (-1, -1), "RIGHT")]))
    assert extract_rows(document) == [
        ["2025", "2026"],
        ["Assets"],
        ["Cash", "$1,200", "$980"],
        ["Stock", "45", "(12)"],
        ["Liabilities"],
        ["Loans", "$7", "$9"],
    ]


def test_group_label_between_rulings_is_repeated_in_its_rows(parse_content):
    rows = [["Site", "Part", "Count"], ["Oslo", "Seal", "4"], ["", "Bolt", "12"]]
    rows += [["Bergen", "Nut", "7"], ["", "Pin", "9"]]
    commands = [("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 3), (0, 4)), ("VALIGN", *ALL_CELLS, "MIDDLE")]
    commands += [("LINEBELOW", (0, i), (-1, i), 0.5, "black") for i in (0, 2, 4)]
    assert [row[:2] for row in extract_rows(parse_content("a.pdf", build_table_pdf(rows, commands)))] == [
        ["Site", "Part"],
        ["Oslo", "Seal"],
        ["Oslo", "Bolt"],
        ["Bergen", "Nut"],
        ["Bergen", "Pin"],
    ]


@pytest.mark.parametrize(
    "commands",
    [
        [("GRID", (1, 0), (-1, -1), 0.5, "black")],
        [("GRID", (1, 0), (-1, -1), 0.5, "black"), ("LINEBELOW", (0, 0), (0, 0), 0.5, "black")],
        [("GRID", (0, 0), (-1, -2), 0.5, "black"), ("BOX", (0, -1), (-1, -1), 0.5, "black")],
    ],
    ids=["labels outside the grid", "labels without rulings", "last row without rulings"],
)
def test_partial_grid_has_the_same_rows(parse_content, commands):
    rows = [["Cost", "Direct", "Indirect"], ["Salaries", "940", "373"], ["Travel", "74", "20"]]
    rows += [["Office rent", "150", "170"], ["Total", "1,164", "563"]]
    assert extract_rows(parse_content("a.pdf", build_table_pdf(rows, commands))) == rows


def test_rows_have_the_caption_of_their_table(parse_content):
    rows = [["Brand", "Sales", "Growth"], ["Alder", "3,128", "4.5"], ["Birch", "980", "1.2"]]
    caption = "Table 4: Sales in the first half of 2026"
    document = parse_content("a.pdf", build_table_pdf(rows, [], caption))
    assert [block.header for block in document.blocks if block.kind == "record"] == [caption, caption]
