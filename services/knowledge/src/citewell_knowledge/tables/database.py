"""Runs queries over the tables of one file. Only a child process imports this module."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import islice

import duckdb

from citewell_contracts.knowledge import tables as api
from citewell_contracts.knowledge.passages import Locator
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.tables import statements
from citewell_knowledge.tables.extraction import extract_tables, is_overlapping, merge_locators
from citewell_knowledge.tables.loading import QUERY_MEMORY_MEGABYTES, RowOrigins, TableLoader
from citewell_knowledge.tables.messages import TracedResult

MAX_RESULT_CHARACTERS = 2_000_000
_MAX_TRACED_ROWS = 10
_MAX_PROFILED_TABLES = 20
_MAX_PROFILED_COLUMNS = 100
_MAX_PROFILE_VALUES = 200
_MAX_PROFILE_VALUE_LENGTH = 200
_JSON_TYPE_SUFFIXES = ("INT", "INTEGER", "DOUBLE", "FLOAT", "BOOLEAN")
# The messages of other errors can contain the text of a cell.
_STATEMENT_ERRORS = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)


class TableDatabase:
    def __init__(
        self, document: Document, file_name: str, hidden_ranges: Sequence[tuple[int, int]] = ()
    ) -> None:
        loader = TableLoader(file_name, document)
        for table in extract_tables(document, hidden_ranges):
            loader.load_table(table)
        self._connection, self._tables, self.views = loader.connection, loader.tables, loader.views
        self.cell_count = sum(len(table.rows) * len(table.view.columns) for table in self._tables.values())

    def run_query(self, sql: str, max_rows: int, timeout_seconds: float) -> api.TableQueryResult:
        with self._limit_execution(timeout_seconds):
            statements.parse_select(self._connection, sql)
            return self._fetch_result(sql, max_rows)

    def trace_query(self, sql: str, max_rows: int, timeout_seconds: float) -> TracedResult:
        """Run `sql`, and find the rows that it was computed from."""
        with self._limit_execution(timeout_seconds):
            tree = statements.parse_select(self._connection, sql)
            result = self._fetch_result(sql, max_rows)
            tables = [
                self._tables[name] for name in statements.list_table_names(tree) if name in self._tables
            ]
            if not tables:
                raise api.InvalidQuery(f"`sql` must read one of these tables: {', '.join(self._tables)}.")
            row_ids = self._find_used_row_ids(tree)
        # The origins of each table's rows, and the ids of the used ones.
        selections: list[tuple[RowOrigins, Sequence[int]]] = [(tables[0].rows, row_ids or ())]
        if row_ids is None:
            selections = [(table.rows, range(len(table.rows))) for table in tables]
        first_rows = list(islice((rows[i] for rows, ids in selections for i in ids), _MAX_TRACED_ROWS))
        first_row = first_rows[0] if first_rows else tables[0].start
        last_row = next((rows[ids[-1]] for rows, ids in reversed(selections) if ids), first_row)
        return TracedResult(
            **dict(result),
            used_rows=[row.text for row in first_rows],
            used_row_count=sum(len(ids) for _, ids in selections),
            total_row_count=sum(len(table.rows) for table in tables),
            locator=merge_locators(first_row.locator, last_row.locator),
            offset=first_row.offset,
        )

    def profile_tables(self, question: str, locators: Sequence[Locator] = ()) -> list[api.TableProfile]:
        """Return the tables at `locators` and then the first others, with values of each column."""
        views = sorted(
            self.views, key=lambda view: not any(is_overlapping(view.locator, other) for other in locators)
        )
        return [
            api.TableProfile(
                **dict(view),
                column_profiles=[
                    self._profile_column(view.name_with_totals or view.name, column, question)
                    for column in view.columns[:_MAX_PROFILED_COLUMNS]
                ],
            )
            for view in views[:_MAX_PROFILED_TABLES]
        ]

    def _profile_column(self, table_name: str, column: api.TableColumn, question: str) -> api.ColumnProfile:
        rows = self._connection.execute(
            f"SELECT cell, row_id FROM (SELECT {api.quote_identifier(column.name)}::VARCHAR AS cell,"
            f" min(rowid) AS row_id FROM {api.quote_identifier(table_name)} GROUP BY 1) WHERE cell IS NOT NULL"
            " ORDER BY contains(lower($1), lower(cell)) OR contains(lower($1), CASE WHEN contains(cell, ' 0')"
            r" OR contains(cell, '-0') THEN regexp_replace(lower(cell), '\b0+(\d)', '\1') END) IS TRUE DESC,"
            " row_id LIMIT $2",
            [question, _MAX_PROFILE_VALUES + 1],
        ).fetchall()
        has_all_values = len(rows) <= _MAX_PROFILE_VALUES
        if has_all_values:
            rows.sort(key=lambda row: row[1])
        values = [cell for cell, _ in rows if len(cell) <= _MAX_PROFILE_VALUE_LENGTH]
        return api.ColumnProfile(
            **dict(column), values=values, has_all_values=has_all_values and len(values) == len(rows)
        )

    def _find_used_row_ids(self, tree: statements.SyntaxTree) -> list[int] | None:
        if not (sql := statements.build_row_id_query(self._connection, tree)):
            return None
        try:
            return [row_id for (row_id,) in self._connection.execute(sql).fetchall()]
        except duckdb.BinderException:  # The WHERE clause refers to an alias of the select list.
            return None

    def _fetch_result(self, sql: str, max_rows: int) -> api.TableQueryResult:
        relation = self._connection.sql(sql)
        columns = [
            api.Column(name=name, type=str(sql_type))
            for name, sql_type in zip(relation.columns, relation.types, strict=True)
        ]
        projection = ", ".join(
            f"#{i}" if column.type.endswith(_JSON_TYPE_SUFFIXES) or _is_decimal(column) else f"#{i}::VARCHAR"
            for i, column in enumerate(columns, 1)
        )
        fetched_rows = relation.limit(max_rows + 1).project(projection).fetchall()
        rows, character_count = [], 0
        for row in fetched_rows[:max_rows]:
            character_count += sum(len(value) if isinstance(value, str) else 10 for value in row)
            if character_count > MAX_RESULT_CHARACTERS:
                break
            rows.append(list(map(_to_json_value, row)))
        return api.TableQueryResult(columns=columns, rows=rows, truncated=len(rows) < len(fetched_rows))

    @contextmanager
    def _limit_execution(self, timeout_seconds: float) -> Iterator[None]:
        """Interrupt the statements in the block after `timeout_seconds`, and translate DuckDB's errors."""
        timer = threading.Timer(timeout_seconds, self._connection.interrupt)
        timer.start()
        try:
            yield
        except duckdb.InterruptException:
            raise api.create_time_limit_error(timeout_seconds) from None
        except duckdb.OutOfMemoryException:
            raise api.create_memory_limit_error(QUERY_MEMORY_MEGABYTES) from None
        except duckdb.PermissionException:
            raise api.InvalidQuery("`sql` may read only the file's tables.") from None
        except _STATEMENT_ERRORS as error:
            raise api.InvalidQuery(
                f"`sql` is not valid: {str(error).partition('LINE ')[0].strip()}"
            ) from None
        except (duckdb.Error, RecursionError) as error:
            raise api.InvalidQuery(
                f"The query failed with {type(error).__name__}. Check the column types, and convert text "
                "with TRY_CAST or parse_number."
            ) from None
        finally:
            timer.cancel()


def _is_decimal(column: api.Column) -> bool:
    return column.type.startswith("DECIMAL") and column.type.endswith(")")


def _to_json_value(value: object) -> object:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
