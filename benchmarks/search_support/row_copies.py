"""Populates large tables quickly by duplicating one row that the product wrote."""

import psycopg

_DUPLICATE_SQL = """
INSERT INTO {table} SELECT (jsonb_populate_record(template, jsonb_build_object({overrides}))).*
FROM {table} template, generate_series(2, %(count)s) n
WHERE template.id = (SELECT min(id) FROM {table} WHERE {where})
"""
# 20 folders with 25 subfolders each.
NESTED_FOLDERS = "concat(mod(n, 20), '/', mod(n, 500))"
_FILE_OVERRIDES = (
    "'id', template.id || n, 'name', concat({folder}, '/', n, '.txt'),"
    " 'latest_revision_id', template.latest_revision_id || n, 'live_revision_id', template.live_revision_id || n"
)
_REVISION_OVERRIDES = "'id', template.id || n, 'file_id', template.file_id || n"


def duplicate_row(
    database_url: str, table: str, row_count: int, overrides: str, where: str = "true", **parameters: str
) -> None:
    """Duplicate the first row that matches `where`, giving `row_count` rows including the original.

    `overrides` alternates column names and SQL expressions over the row `template` and the copy number `n`.
    """
    with psycopg.connect(database_url) as connection:
        connection.execute(
            _DUPLICATE_SQL.format(table=table, overrides=overrides, where=where),
            {"count": row_count, **parameters},
        )
        connection.execute(f"ANALYZE {table}")


def duplicate_file(database_url: str, file_id: str, row_count: int, folder: str = NESTED_FOLDERS) -> None:
    """Duplicate a file into `folder`, an SQL expression. The copies have no passages, so search omits them."""
    overrides = _FILE_OVERRIDES.format(folder=folder)
    duplicate_row(database_url, "file", row_count, overrides, "id = %(file)s", file=file_id)
    duplicate_row(
        database_url, "file_revision", row_count, _REVISION_OVERRIDES, "file_id = %(file)s", file=file_id
    )
