"""The grant check is linear before PostgreSQL has analyzed a new knowledge base's rows."""

import psycopg
import pytest

from citewell_contracts.knowledge.bases import AccessMode
from citewell_knowledge.grants.visibility import compile_retrievable_files_sql
from tests.support.api import KB_PATH, create_base, get_success_json

INSERT_FILES_SQL = """
INSERT INTO file (id, base_id, name, attributes)
SELECT md5(number::text), %(base_id)s, number %% %(folder_count)s || '/' || number || '.md', '{}'
FROM generate_series(1, %(file_count)s) number"""
INSERT_FOLDER_GRANTS_SQL = """
INSERT INTO file_grant (id, base_id, holder, prefix, prefix_digest)
SELECT md5(number::text), %(base_id)s, 'reader', number || '/', number
FROM generate_series(0, %(folder_count)s - 1) number"""
INSERT_FILE_GRANTS_SQL = """
INSERT INTO file_grant (id, base_id, holder, file_id)
SELECT id, base_id, 'reader', id FROM file WHERE base_id = %(base_id)s"""


def count_visited_rows(plan):
    removed_count = sum(value for name, value in plan.items() if name.startswith("Rows Removed"))
    own_count = (plan["Actual Rows"] + removed_count) * plan["Actual Loops"]
    return own_count + sum(map(count_visited_rows, plan.get("Plans", ())))


@pytest.mark.parametrize(
    ("grants_sql", "folder_count"),
    [(INSERT_FOLDER_GRANTS_SQL, 10), (INSERT_FOLDER_GRANTS_SQL, 200), (INSERT_FILE_GRANTS_SQL, 1)],
    ids=["few folders", "many folders", "files"],
)
def test_grant_check_visits_each_file_a_constant_number_of_times(stack, admin, grants_sql, folder_count):
    base_id = get_success_json(admin.get(f"{KB_PATH}/{create_base(admin)}"))["id"]
    parameters = {
        "base_id": base_id,
        "file_count": 1000,
        "folder_count": folder_count,
        "grantee_keys": ["reader"],
    }
    query = f"SELECT id FROM file WHERE {compile_retrievable_files_sql(AccessMode.FILE_GRANTS)}"
    # Uncommitted rows are never analyzed.
    with psycopg.connect(stack.database_urls["knowledge"]) as connection:
        (other_count,) = connection.execute("SELECT count(*) FROM file").fetchone()
        connection.execute(INSERT_FILES_SQL, parameters)
        connection.execute(grants_sql, parameters)
        ([explanation],) = connection.execute(
            f"EXPLAIN (ANALYZE, FORMAT JSON) {query}", parameters
        ).fetchone()
        connection.rollback()
    assert explanation["Plan"]["Actual Rows"] == 1000
    assert count_visited_rows(explanation["Plan"]) < 10 * 1000 + other_count, explanation
