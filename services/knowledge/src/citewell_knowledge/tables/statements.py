"""Validates a query, and derives from it a query for the rows that it reads."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from citewell_contracts.knowledge.tables import InvalidQuery

SyntaxTree = dict[str, Any]
# Other table functions read files, run SQL from strings, or change the state of the database.
_ALLOWED_TABLE_FUNCTIONS = ("range", "generate_series", "unnest")


def parse_select(connection: duckdb.DuckDBPyConnection, sql: str) -> SyntaxTree:
    """Return the syntax tree of `sql`. Raise `InvalidQuery` unless it is one SELECT statement."""
    tree = _serialize_sql(connection, sql)
    if tree.get("error_type") == "parser":
        raise InvalidQuery(f"`sql` is not valid: {tree['error_message']}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise InvalidQuery("`sql` must be exactly one SELECT statement.")
    for node in _iter_nodes(tree, "TABLE_FUNCTION"):
        if node["function"].get("function_name") not in _ALLOWED_TABLE_FUNCTIONS:
            raise InvalidQuery(
                f"`sql` may read only the file's tables and the functions {', '.join(_ALLOWED_TABLE_FUNCTIONS)}."
            )
    return tree


def list_table_names(tree: SyntaxTree) -> list[str]:
    return list(dict.fromkeys(node["table_name"].lower() for node in _iter_nodes(tree, "BASE_TABLE")))


def build_row_id_query(connection: duckdb.DuckDBPyConnection, tree: SyntaxTree) -> str | None:
    """Return a query for the ids of the rows that pass the WHERE clause, if `tree` reads one table directly."""
    node = tree["statements"][0]["node"]
    if node.get("from_table", {}).get("type") != "BASE_TABLE" or node["cte_map"]["map"]:
        return None
    row_id_tree = _serialize_sql(connection, "SELECT rowid FROM source ORDER BY rowid")
    row_id_node = row_id_tree["statements"][0]["node"]
    row_id_node |= {"from_table": node["from_table"], "where_clause": node["where_clause"]}
    ((sql,),) = connection.execute("SELECT json_deserialize_sql(?)", [json.dumps(row_id_tree)]).fetchall()
    return str(sql)


def _serialize_sql(connection: duckdb.DuckDBPyConnection, sql: str) -> SyntaxTree:
    ((serialized,),) = connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    tree: SyntaxTree = json.loads(serialized)
    return tree


def _iter_nodes(tree: object, node_type: str) -> Iterator[SyntaxTree]:
    stack = [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, dict):
            if node.get("type") == node_type:
                yield node
            stack += reversed(node.values())
        elif isinstance(node, list):
            stack += reversed(node)
