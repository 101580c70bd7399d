"""Tests that migrations match the ORM models and preserve existing rows."""

import os
import subprocess
import sys

import psycopg
import pytest
from sqlalchemy.dialects.postgresql.base import PGDialect

from citewell_cli.launcher.keys import SERVICES
from citewell_common.db.migrations import upgrade_schema
from citewell_control.memories.outbox.jobs import DELIVER_EVENTS
from citewell_runtime.conversations.jobs import REVIEW_MEMORY_SOURCES

INSERT_KNOWLEDGE_BASE_SQL = """
INSERT INTO collection (id, tenant_id, embedding_instance_id) VALUES ('c', 't', 'local-embedding');
INSERT INTO corpus (id, tenant_id, kind, key, collection_id, change_number, vectors_stale)
VALUES ('b', 't', 'BASE', 'b', 'c', 0, false);
INSERT INTO base (id, tenant_id, code, status, settings, version) VALUES ('b', 't', 'b', 'ACTIVE', '{}', 1);
"""


@pytest.mark.parametrize("service", SERVICES)
def test_migrations_produce_the_declared_tables(infra, service):
    environment = os.environ | infra.create_environment(service, migrate=True)
    command = [sys.executable, "-m", f"citewell_{service}", "check"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_migration_refuses_old_server(infra, monkeypatch):
    monkeypatch.setattr(PGDialect, "_get_server_version_info", lambda dialect, connection: (14, 9))
    with pytest.raises(SystemExit, match=r"requires PostgreSQL 15 or newer.*version 14"):
        upgrade_schema("citewell_control", infra.create_test_database(vectors=False))


def query_after_upgrade(infra, service, revision, insert_sql, *queries):
    """Run `insert_sql` at schema `revision`, upgrade to the latest, and return the rows of each query."""
    url = infra.create_test_database(vectors=service == "knowledge")
    upgrade_schema(f"citewell_{service}", url, revision)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(insert_sql)
        upgrade_schema(f"citewell_{service}", url)
        return [connection.execute(query).fetchall() for query in queries]


def test_upgrade_preserves_answers_and_enqueues_review_of_memory_sources(infra):
    insert_sql = """
    INSERT INTO turn (id, tenant_id, owner, base_codes, base_ids, question, query, answer, outcome, partial,
                      citations, evidence, sources)
    SELECT kind, 't', 't:platform:' || kind, '[]', '[]', 'Q', 'Q', 'A', 'ANSWERED', false, '[]', '[]',
           jsonb_build_array(jsonb_build_array(kind, '1', ''))
    FROM unnest(ARRAY['MEMORY', 'FILE']) AS kind
    """
    queries = ("SELECT answer, forgotten FROM turn", "SELECT kind, queue, payload FROM job")
    turns, jobs = query_after_upgrade(infra, "runtime", "0002", insert_sql, *queries)
    assert turns == [("A", False)] * 2
    assert jobs == [
        (REVIEW_MEMORY_SOURCES.name, REVIEW_MEMORY_SOURCES.queue.name, {"owner": "t:platform:MEMORY"})
    ]


def test_upgrade_preserves_agent_knowledge_bases(infra):
    insert_sql = """
    INSERT INTO agent (id, tenant_id, code, version, definition, base_ids) VALUES ('a', 't', 'a', 1, '{}', '["b"]')
    """
    assert query_after_upgrade(
        infra, "runtime", "0002", insert_sql, "SELECT base_ids, known_moves FROM agent"
    ) == [[(["b"], None)]]
    assert query_after_upgrade(
        infra, "knowledge", "0002", INSERT_KNOWLEDGE_BASE_SQL, "SELECT code, moved_at FROM base"
    ) == [[("b", None)]]


def test_upgrade_keeps_api_key_valid_without_parent_key(infra):
    insert_sql = """
    INSERT INTO tenant (id, code, name, disabled) VALUES ('t', 't', 'T', false);
    INSERT INTO user_account (id, tenant_id, username, name, rights, disabled)
    VALUES ('u', 't', 'u', 'U', '[]', false);
    INSERT INTO credential (id, tenant_id, kind, user_id, digest, name, hint)
    VALUES ('k', 't', 'API_KEY', 'u', 'd', '', '');
    """
    query = "SELECT digest, revoked_at, made_with FROM credential"
    assert query_after_upgrade(infra, "control", "0003", insert_sql, query) == [[("d", None, None)]]


def test_upgrade_makes_out_of_range_timestamps_readable(infra):
    insert_sql = """
    INSERT INTO tenant (id, code, name, disabled) VALUES ('t', 't', 'T', false);
    INSERT INTO memory (id, tenant_id, owner, type, content, tags, version, expires_at)
    VALUES ('1', 't', 'o', 'FACT', 'C', '[]', 1, '9999-12-31T23:59:59-05:00'),
           ('2', 't', 'o', 'FACT', 'C', '[]', 1, NULL)
    """
    [rows] = query_after_upgrade(
        infra, "control", "0004", insert_sql, "SELECT expires_at FROM memory ORDER BY id"
    )
    assert [expires_at and expires_at.year for (expires_at,) in rows] == [9999, None]

    insert_sql = """
    INSERT INTO conversation (id, tenant_id, owner, title, turns, compacted_turns, tool_sources)
    VALUES ('c', 't', 'o', '', 0, 0, '[]');
    INSERT INTO compaction (id, conversation_id, compaction_id, state, sources, began_at, occurred_at)
    SELECT id, 'c', id, 'STARTED', '[]', 0, id::timestamptz
    FROM unnest(ARRAY['0001-01-01T00:00:00+05:00', '9999-12-31T23:59:59-05:00']) AS id
    """
    query = "SELECT occurred_at FROM compaction ORDER BY id"
    [rows] = query_after_upgrade(infra, "runtime", "0004", insert_sql, query)
    assert [occurred_at.year for (occurred_at,) in rows] == [1, 9999]


def test_upgrade_dates_keyed_memory_by_its_last_update_and_enqueues_its_delivery(infra):
    insert_sql = """
    INSERT INTO tenant (id, code, name, disabled) VALUES ('t', 't', 'T', false);
    INSERT INTO memory (id, tenant_id, owner, type, content, tags, version, semantic_key, created_at, updated_at)
    SELECT id, 't', 'o', 'FACT', 'C', '[]', 2, key, '2020-06-01', '2024-06-01'
    FROM (VALUES ('edited', NULL), ('keyed', 'home')) AS memories (id, key)
    """
    queries = (
        "SELECT id, extract(year FROM valid_from) FROM memory ORDER BY id",
        "SELECT memory_id FROM memory_event",
        "SELECT kind, queue, payload FROM job",
    )
    assert query_after_upgrade(infra, "control", "0012", insert_sql, *queries) == [
        [("edited", 2020), ("keyed", 2024)],
        [("keyed",)],
        [(DELIVER_EVENTS.name, DELIVER_EVENTS.queue.name, {"owner": "o"})],
    ]


def test_upgrade_groups_deleted_files_by_deletion_time(infra):
    insert_sql = """
    INSERT INTO file (id, base_id, name, attributes, deleted_at)
    SELECT id, 'b', id, '{}', now() + make_interval(secs => seconds)
    FROM (VALUES ('earlier', -60), ('first', 0), ('second', 0.001), ('live', NULL)) AS files (id, seconds)
    """
    query = "SELECT array_agg(id ORDER BY id) FROM file WHERE deletion_id IS NOT NULL GROUP BY deletion_id ORDER BY 1"
    assert query_after_upgrade(infra, "knowledge", "0006", insert_sql, query) == [
        [(["earlier"],), (["first", "second"],)]
    ]
