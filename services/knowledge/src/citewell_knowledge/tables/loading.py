"""Loads the tables of one file into an in-memory DuckDB database that has no external access."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

import duckdb

from citewell_contracts.knowledge.passages import Locator
from citewell_contracts.knowledge.tables import TableColumn, TableView, quote_identifier
from citewell_knowledge.chunking.chunker import DEFAULT_SHEET_NAME_PATTERN
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.tables.column_types import infer_column_types
from citewell_knowledge.tables.extraction import ExtractedTable, SourceRow, merge_locators
from citewell_knowledge.tables.totals import find_totals_rows

QUERY_MEMORY_MEGABYTES = 1024
_MAX_NAME_LENGTH = 50
# The first parser version of each provider that yields numbers with a decimal period, in any locale.
_DECIMAL_PERIOD_VERSIONS = {"openpyxl": 1, "xlrd": 1, "spreadsheetml": 2, "opendocument": 2}
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "memory_limit": f"{QUERY_MEMORY_MEGABYTES}MiB",
    # One thread also makes the order of rows repeatable, which the digest of a stored citation relies on.
    "threads": 1,
    "lock_configuration": True,
}
# For a column that stayed VARCHAR because it mixes units, or numbers with text.
_PARSE_NUMBER_MACRO = r"""
    CREATE MACRO parse_number(cell) AS CASE WHEN regexp_full_match(
        cell::VARCHAR, '[-−+($€£¥ ]*(\d+|\d{1,3}(,\d{3})+)(\.\d+)?[ )%]*'
    ) THEN regexp_replace(cell::VARCHAR, '[^0-9.]', '', 'g')::DECIMAL(38, 10)
        * CASE WHEN regexp_matches(cell::VARCHAR, '[-−(]') THEN -1 ELSE 1 END END"""


class RowOrigin(NamedTuple):
    text: str
    offset: int
    locator: Locator


class RowOrigins:
    """Packs rows into one buffer. An object per row would keep the memory that loading used from being released."""

    def __init__(self, rows: Iterable[SourceRow]) -> None:
        self._buffer, self._boundaries = bytearray(), array("Q", [0])
        for row in rows:
            self._buffer += f"{row.offset}\n{row.block.locator.model_dump_json()}\n{row.text}".encode()
            self._boundaries.append(len(self._buffer))

    def __len__(self) -> int:
        return len(self._boundaries) - 1

    def __getitem__(self, index: int) -> RowOrigin:
        entry = self._buffer[self._boundaries[index] : self._boundaries[index + 1]]
        offset, locator, text = entry.decode().split("\n", 2)
        return RowOrigin(text, int(offset), Locator.model_validate_json(locator))


@dataclass
class LoadedTable:
    view: TableView
    start: RowOrigin
    # Indexed by `rowid`.
    rows: RowOrigins


class TableLoader:
    def __init__(self, file_name: str, document: Document) -> None:
        self.connection = duckdb.connect(":memory:", config=_CONFIG)
        self.connection.execute(_PARSE_NUMBER_MACRO)
        self.views: list[TableView] = []
        # By name, including each `name_with_totals`.
        self.tables: dict[str, LoadedTable] = {}
        self._file_name = file_name
        first_version = _DECIMAL_PERIOD_VERSIONS.get(document.provider)
        self._decimal_separator = "." if first_version and document.parser_version >= first_version else None
        # Spreadsheet programs write semicolons in the locales that have a decimal comma.
        self._allows_decimal_comma = document.delimiter == ";"
        keywords = self.connection.execute("FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")
        self._keywords = {row[0] for row in keywords.fetchall()}
        self._used_names: set[str] = set()

    def load_table(self, table: ExtractedTable) -> None:
        totals = find_totals_rows(table.rows)
        name = _reserve_name(self._build_name(table), self._used_names)
        view = self._create_table(name, table, [i for i in range(len(table.rows)) if i not in totals])
        self.views.append(view)
        if totals:
            view.name_with_totals = _reserve_name(f"{name}_with_totals", self._used_names)
            self._create_table(view.name_with_totals, table, range(len(table.rows)))

    def _build_name(self, table: ExtractedTable) -> str:
        """Return an identifier that needs no quotes, from the sheet's name or else the file's."""
        sheet = table.start.block.locator.sheet
        has_sheet_name = sheet and not DEFAULT_SHEET_NAME_PATTERN.fullmatch(sheet)
        title = sheet if sheet and has_sheet_name else PurePosixPath(self._file_name).stem
        name = "_".join(re.findall(r"\w+", title.lower()))[:_MAX_NAME_LENGTH]
        return name if name[:1].isalpha() and name not in self._keywords else f"table_{name}"

    def _create_table(self, name: str, table: ExtractedTable, row_indexes: Sequence[int]) -> TableView:
        values_by_column = [table.list_stored_values(i, row_indexes) for i in range(len(table.labels))]
        typed_columns = infer_column_types(
            values_by_column, self._decimal_separator, allows_decimal_comma=self._allows_decimal_comma
        )
        columns, expressions, parameters, used_names = [], [], [], {"rowid"}
        for i, (values, typed) in enumerate(zip(values_by_column, typed_columns, strict=True)):
            column_name = _reserve_name(table.labels[i] or f"column_{i + 1}", used_names)
            columns.append(TableColumn(name=column_name, type=typed.type, unit=typed.unit, note=typed.note))
            if typed.type == "VARCHAR":
                literals = [table.rows[row_index][i] for row_index in row_indexes]
            else:
                literals = [typed.literals.get(value, "") for value in values]
            # A cell has no line break, and one string is much faster to bind than a list.
            parameters.append("\n".join(literals))
            value = "nullif(unnest(string_split(?, chr(10))), '')"
            expressions.append(f"{value}::{typed.type} AS {quote_identifier(column_name)}")
        self.connection.execute(
            f"CREATE TABLE {quote_identifier(name)} AS SELECT {', '.join(expressions)} LIMIT {len(row_indexes)}",
            parameters,
        )
        last_row = table.source_rows[-1] if table.source_rows else table.start
        view = TableView(
            name=name,
            columns=columns,
            row_count=len(row_indexes),
            caption=table.caption or None,
            locator=merge_locators(table.start.block.locator, last_row.block.locator),
        )
        start = RowOrigin(table.start.text, table.start.offset, table.start.block.locator)
        self.tables[name] = LoadedTable(view, start, RowOrigins(table.source_rows[i] for i in row_indexes))
        return view


def _reserve_name(name: str, used_names: set[str]) -> str:
    """Return `name` with a numeric suffix if it is in `used_names`, which ignore case, and add it to them."""
    unique_name, number = name, 1
    while unique_name.lower() in used_names:
        number += 1
        unique_name = f"{name}_{number}"
    used_names.add(unique_name.lower())
    return unique_name
