"""Migration of the vector tables, which the service creates at run time."""

import psycopg

from citewell_common.db.migrations import upgrade_schema

CREATE_COLLECTION_SQL = """
CREATE TABLE vectors_{id} (passage_id bigint PRIMARY KEY, embedding halfvec(2));
CREATE INDEX ON vectors_{id} USING hnsw (embedding halfvec_ip_ops);
INSERT INTO vectors_{id} VALUES (1, '[1, 0]');
INSERT INTO collection (id, tenant_id, embedding_instance_id, shared_by, space, dimensions)
VALUES ('{id}', 't', '{id}', {shared_by}, 's', 2)
"""
# Reports a table as large if its name ends in "large", because a real one would take a gigabyte.
MOCK_TABLE_SIZE_SQL = """
CREATE FUNCTION public.pg_table_size(oid) RETURNS bigint
RETURN CASE WHEN $1::regclass::text LIKE '%large' THEN 2e9 ELSE 1e3 END
"""


def test_upgrade_keeps_hnsw_index_only_for_large_unshared_collection(infra):
    url = infra.create_environment("knowledge", migrate=False)["CITEWELL_DATABASE_URL"]
    upgrade_schema("citewell_knowledge", url, "0002")
    collections = {"large": "NULL", "shared_large": "'MEMORY'", "small": "NULL"}
    with psycopg.connect(url, autocommit=True) as connection:
        for collection_id, shared_by in collections.items():
            connection.execute(CREATE_COLLECTION_SQL.format(id=collection_id, shared_by=shared_by))
        connection.execute(MOCK_TABLE_SIZE_SQL)
        upgrade_schema("citewell_knowledge", url)
        assert list(connection.execute("SELECT id FROM collection WHERE has_graph")) == [("large",)]
        hnsw_indexes = connection.execute("SELECT indexname FROM pg_indexes WHERE indexdef ~ 'hnsw'")
        assert list(hnsw_indexes) == [("vectors_large_graph",)]
        for collection_id in collections:
            assert list(connection.execute(f"SELECT embedding::text FROM vectors_{collection_id}")) == [
                ("[1,0]",)
            ]
