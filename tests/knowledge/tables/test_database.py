"""Tests of table extraction, column types and query limits, without a server."""

import csv
import io
import random

import pytest

from citewell_contracts.knowledge.tables import InvalidQuery, QueryTimeLimit
from citewell_knowledge.tables.column_types import infer_column_types
from citewell_knowledge.tables.database import TableDatabase
from citewell_knowledge.tables.extraction import extract_tables
from tests.support.documents import parse_text

COSTS = "Item,Team,Cost\nRent,Ops,100\nFuel,,20\nDesk,Ops,3\n"


def load_database(text, file_name="costs.csv"):
    return TableDatabase(parse_text(file_name, text), file_name)


def fetch_rows(database, sql):
    return database.run_query(sql, 100, 30).rows


@pytest.fixture(scope="module")
def costs():
    return load_database(COSTS)


@pytest.mark.parametrize(
    ("cells", "expected_type", "expected_values"),
    [
        (["1.234,50", "7,25", "12"], "DECIMAL(18,2)", ["1234.50", "7.25", "12"]),
        (["(1,164)", "2,000", "—", "n/a"], "BIGINT", ["-1164", "2000", None, None]),
        (["12%", "(3.5) %"], "DECIMAL(18,1)", ["12", "-3.5"]),
        (["$980", "$(12)", "−4", "5-"], "BIGINT", ["980", "-12", "-4", "-5"]),
        (["1 234 €", "1'000 €"], "BIGINT", ["1234", "1000"]),
        (["12,34,567", "1.5 million", "3万", "1.2E+03"], "BIGINT", ["1234567", "1500000", "30000", "1200"]),
        (["１２３４．５"], "DECIMAL(18,1)", ["1234.5"]),
        (["4 kg", "0.125 kg"], "DECIMAL(18,3)", ["4", "0.125"]),
        (
            ["2026-03-09", "9 Mar 2026", "March 9th, 2026", "2026年3月9日", "09.03.2026"],
            "DATE",
            ["2026-03-09"] * 5,
        ),
        (["09.03.2026", "10.03.26"], "DATE", ["2026-03-09", "2026-03-10"]),
        (["01/02/2026", "13/02/2026"], "DATE", ["2026-02-01", "2026-02-13"]),
        (["01/02/26", "02/13/26"], "DATE", ["2026-01-02", "2026-02-13"]),
        (
            ["2026-03-09T10:00+02:00", "3/19/2026 1:30 PM"],
            "TIMESTAMP",
            ["2026-03-09 08:00:00", "2026-03-19 13:30:00"],
        ),
        (["TRUE", "false"], "BOOLEAN", ["true", "false"]),
    ],
)
def test_column_type_is_inferred_from_cells(cells, expected_type, expected_values):
    (column,) = infer_column_types([cells], None)
    assert (column.type, [column.literals.get(cell) for cell in cells]) == (expected_type, expected_values)


@pytest.mark.parametrize(
    ("cells", "expected_note"),
    [
        (["00731", "12345"], "codes"),
        (["1234567890123456789"], "codes"),
        (["1.234", "2.500"], "decimals or thousands"),
        (["1,5", "2.5"], "separators"),
        (["01/02/2026", "03/04/2026"], "day or the month"),
        (["$5", "€6"], "units"),
        (["5", "6%"], "units"),
        (["5", "6", "on request"], "not numbers"),
    ],
)
def test_ambiguous_column_stays_text_with_a_note(cells, expected_note):
    (column,) = infer_column_types([cells], None)
    assert column.type == "VARCHAR"
    assert expected_note in column.note


def test_ambiguous_column_follows_the_other_columns():
    numbers, _, dates, _ = infer_column_types([["1.234"], ["7,25"], ["01/02/2026"], ["13/02/2026"]], None)
    assert (numbers.literals, dates.literals) == ({"1.234": "1234"}, {"01/02/2026": "2026-02-01"})


@pytest.mark.parametrize("seed", range(20))
def test_extracted_cells_equal_the_source_cells(seed):
    rng = random.Random(seed)
    labels = [rng.choice(["Name", "Note", "Name: x", "a | b"]) for _ in range(4)]
    choices = ["", "", "x", "Note: y", "p | q", "r |", "Name: ", 'say "hi"']
    rows = [[f"k{i}", *(rng.choice(choices).strip() for _ in range(3))] for i in range(12)]
    content = io.StringIO()
    csv.writer(content).writerows([labels, *rows])
    (table,) = extract_tables(parse_text("a.csv", content.getvalue()), [])
    assert table.rows == rows


@pytest.mark.parametrize(
    ("last_rows", "expected_count"),
    [
        ("Total,,123", 3),
        ("合计,,123", 3),
        (",,123", 3),
        ("Total costs,All,123", 3),
        ("Subtotal,,123\nLamp,Ops,7\nGrand total,,130", 4),
        ("All items,,123", 3),
        ("Gesamtergebnis,,123", 3),
        ("Workshop,,123", 3),
        ("Lamp,,7", 4),
        ("----,,-", 3),
        ("Total,,123\nAverage,,41", 3),
        ("Total,,123\nSource: finance", 3),
        ("Source: finance", 3),
        ("\nLamp,Ops,n/a\nTape,Ops,2\nGlue,Ops,4", 6),
        ("\nLamp,Yard,pending\nTape,Ops,2\nGlue,Ops,4", 6),
        ("Total,Oil,50\nLamp,Ops,7", 5),
    ],
)
def test_totals_row_is_not_a_record(last_rows, expected_count):
    assert fetch_rows(load_database(COSTS + last_rows), "SELECT count(*) FROM costs") == [[expected_count]]


@pytest.mark.parametrize(
    ("rows", "expected_count"),
    [
        ("Good,30\nAverage,20\nPoor,10", 3),
        ("Good,30\nPoor,10\nAverage,25", 3),
        ("Good,30\nPoor,11\nAverage,20.5", 2),
        ("Good,30\nPoor,10\nAll ratings,40", 2),
        ("Good,30\nPoor,10\nFair,40", 3),
    ],
)
def test_summary_row_needs_a_label_and_a_matching_number(rows, expected_count):
    assert load_database("Rating,Responses\n" + rows).views[0].row_count == expected_count


@pytest.mark.parametrize(
    "preamble",
    ["Report:,Costs\n\n", "Report:,Costs\n", "Report,Costs\nDate,2026-03-09\n\n", "Costs\nRows:,3\n\n"],
)
def test_preamble_is_not_the_header(costs, preamble):
    (view,) = load_database(preamble + COSTS).views
    assert (view.columns, view.row_count) == (costs.views[0].columns, 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Item;Mass\nBolt;1,250", "1,250"),
        ("Item;Mass;Fee\nBolt;1,250;0,5", 1.25),
        ('Item,Mass\nBolt,"1,250"', 1250),
    ],
)
def test_comma_in_a_semicolon_file_may_be_a_decimal_separator(text, expected):
    assert fetch_rows(load_database(text), "SELECT Mass FROM costs") == [[expected]]


def test_code_fence_is_not_a_row(costs):
    assert fetch_rows(load_database(f"```csv\n{COSTS}```\n"), "FROM costs") == fetch_rows(costs, "FROM costs")


def test_decimal_comma_in_text_cells_makes_a_period_ambiguous():
    assert infer_column_types([["1.500"], ["7,25"]], ".")[0].type == "VARCHAR"


def test_profile_finds_a_key_without_its_leading_zeros():
    database = load_database("Depot,Limit\n" + "".join(f"Depot {number:04},5\n" for number in range(400)))
    assert "Depot 0315" in database.profile_tables("limit of depot 315")[0].column_profiles[0].values


def test_document_table_has_sections_and_a_copy_with_totals():
    database = load_database(
        "Fees\n\n| | 2026 |\n|-|-|\n| Fixed: | |\n| [Rent](https://a.example) | $5 |\n| Tax | 7 |\n| Total | $12 |",
        "2026.md",
    )
    (view,) = database.views
    assert (view.name, view.caption, view.row_count, view.columns[1].unit) == ("table_2026", "Fees", 2, "$")
    assert fetch_rows(database, f"FROM {view.name_with_totals}") == [
        ["Rent", 5, "Fixed"],
        ["Tax", 7, "Fixed"],
        ["Total", 12, "Fixed"],
    ]


def test_profile_starts_with_the_table_at_a_locator():
    database = load_database("| A | B |\n|-|-|\n| x | 1 |\n\nText.\n\n" * 25, "a.md")
    assert database.profile_tables("", [database.views[22].locator])[0].name == "a_23"


def test_edits_change_the_rows():
    document = parse_text("costs.csv", COSTS)
    text = document.text.replace("Item: Fuel |", "Item: Fuel | Team: Car |").replace(
        "Team: Ops | Cost: 3", "Cost: 4"
    )
    database = TableDatabase(document.replace_text(text + "\nItem: Lamp | Cost: 9"), "costs.csv")
    assert fetch_rows(database, "FROM costs") == [
        ["Rent", "Ops", 100],
        ["Fuel", "Car", 20],
        ["Desk", None, 4],
        ["Lamp", None, 9],
    ]


def test_artifact_without_row_layouts_has_the_same_tables(costs):
    document = parse_text("costs.csv", COSTS)
    blocks = [block.model_copy(update={"layout": None}) for block in document.blocks]
    database = TableDatabase(document.model_copy(update={"blocks": blocks}), "costs.csv")
    assert (database.views, fetch_rows(database, "FROM costs")) == (
        costs.views,
        fetch_rows(costs, "FROM costs"),
    )


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM costs",
        "SELECT 1; SELECT 2",
        "COPY costs TO '{path}'",
        "ATTACH '{path}'",
        "LOAD json",
        "SET threads = 2",
        "PRAGMA version",
        "FROM read_text('{path}')",
        "FROM '{path}'",
        "FROM query('SELECT 1')",
        "SELECT missing FROM costs",
        "SELEC 1",
    ],
)
def test_only_one_select_over_the_tables_runs(costs, tmp_path, sql):
    path = tmp_path / "other.csv"
    path.write_text("a\n1\n")
    with pytest.raises(InvalidQuery):
        fetch_rows(costs, sql.format(path=path))
    assert path.read_text() == "a\n1\n"
    assert fetch_rows(costs, "SELECT count(*) FROM costs") == [[3]]


def test_conversion_error_omits_cell_text(costs):
    with pytest.raises(InvalidQuery) as error_info:
        fetch_rows(costs, "SELECT Item::INT FROM costs")
    assert "Rent" not in error_info.value.detail


def test_runaway_query_is_interrupted(costs):
    with pytest.raises(QueryTimeLimit):
        costs.run_query("SELECT sum(hash(range)) FROM range(1000000000000)", 10, 0.1)
    assert fetch_rows(costs, "SELECT count(*) FROM costs") == [[3]]


def test_result_is_truncated_and_serializable(costs):
    result = costs.run_query(
        "SELECT range, 1.50, DATE '2026-03-09', 'nan'::DOUBLE, now() FROM range(9)", 2, 30
    )
    assert (result.truncated, [row[:4] for row in result.rows]) == (
        True,
        [[0, 1.5, "2026-03-09", None], [1, 1.5, "2026-03-09", None]],
    )


def test_trace_lists_the_rows_that_match_the_filter(costs):
    result = costs.trace_query("SELECT sum(c.Cost) FROM costs c WHERE c.Team = 'Ops'", 10, 30)
    assert (result.rows, result.used_row_count, result.locator.rows) == ([[103]], 2, (2, 4))
    assert result.used_rows == ["Item: Rent | Team: Ops | Cost: 100", "Item: Desk | Team: Ops | Cost: 3"]
    with pytest.raises(InvalidQuery, match="must read"):
        costs.trace_query("SELECT 400", 10, 30)
