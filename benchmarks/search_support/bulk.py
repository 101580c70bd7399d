"""Loads passages and precomputed vectors directly into the database, for sizes that take hours to import."""

from collections.abc import Iterable, Sequence

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg.types.json import Jsonb

from citewell_common.text.analysis import extract_index_terms
from citewell_contracts.wire import generate_id
from citewell_knowledge.index.codecs import Halfvec
from citewell_knowledge.index.layout import get_vector_table_name
from citewell_knowledge.index.local.hnsw import HnswSettings, format_create_index_sql

_PASSAGE_COPY_TARGET = (
    "passage (id, corpus_id, source_id, revision_id, ordinal, live, text, context, children, locator, terms)"
)
_RESERVE_IDS_SQL = """
SELECT setval(s, nextval(s) + %(count)s) - %(count)s FROM pg_get_serial_sequence('passage', 'id') s"""


_RECORD_CHANGE_SQL = """
WITH updated AS (UPDATE corpus SET change_number = change_number + 1 WHERE id = %s RETURNING id, change_number)
INSERT INTO corpus_change (corpus_id, number, source_ids) SELECT id, change_number, %s FROM updated"""


def load_passages(
    database_url: str,
    base_id: str,
    texts: Sequence[str],
    vectors: Iterable[NDArray[np.float32]],
    passages_per_file: int,
    hnsw_options: str | None = None,
) -> tuple[list[str], int]:
    """Insert `texts` as passages with one child segment each. Return the file ids and the first passage id.

    Passage ids are consecutive. The knowledge base must already have one imported file, which creates its
    vector table. An HNSW index is built above the product's size threshold, or if `hnsw_options` is set.
    The files have no revisions, so they support only search and grants.
    """
    file_ids = [generate_id() for _ in range(0, len(texts), passages_per_file)]
    terms_by_text = {text: extract_index_terms(text) for text in set(texts)}
    with psycopg.connect(database_url) as connection, connection.cursor() as cursor:
        ((collection_id,),) = connection.execute("SELECT collection_id FROM corpus WHERE id = %s", [base_id])
        table = get_vector_table_name(collection_id)
        ((first_passage_id,),) = connection.execute(_RESERVE_IDS_SQL, {"count": len(texts)})
        with cursor.copy("COPY file (id, base_id, name, attributes, live_revision_id) FROM STDIN") as copy:
            for file_index, file_id in enumerate(file_ids):
                attributes = (
                    f'{{"tenth": {file_index % 10}, "hundredth": {file_index % 100}, '
                    f'"thousandth": {file_index % 1000}}}'
                )
                copy.write_row(
                    (file_id, base_id, f"bulk/{first_passage_id}/{file_index:07}.txt", attributes, file_id)
                )
        with cursor.copy(f"COPY {_PASSAGE_COPY_TARGET} FROM STDIN") as copy:
            for index, text in enumerate(texts):
                file_id, ordinal = file_ids[index // passages_per_file], index % passages_per_file
                children_and_locator = (
                    f"[[0, {len(text)}]]",
                    f'{{"paragraphs": [{ordinal + 1}, {ordinal + 1}]}}',
                )
                copy.write_row(
                    (
                        first_passage_id + index,
                        base_id,
                        file_id,
                        file_id,
                        ordinal,
                        True,
                        text,
                        "",
                        *children_and_locator,
                        terms_by_text[text],
                    )
                )

        ((dimensions,),) = connection.execute(
            "SELECT dimensions FROM collection WHERE id = %s", [collection_id]
        )
        columns = "(passage_id, child, corpus_id, source_id, digest, embedding)"
        with cursor.copy(f"COPY {table} {columns} FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["int8", "int2", "text", "text", "bytea", "bytea"])
            for index, vector in enumerate(vectors):
                copy.write_row(
                    (
                        first_passage_id + index,
                        0,
                        base_id,
                        file_ids[index // passages_per_file],
                        index.to_bytes(16),
                        Halfvec(vector).wire,
                    )
                )
        if hnsw_options or len(texts) * dimensions > HnswSettings().graph_from_values:
            connection.execute("SET maintenance_work_mem = '4GB'")
            connection.execute(f"{format_create_index_sql(collection_id, dimensions)} {hnsw_options or ''}")
            connection.execute("UPDATE collection SET has_graph = true WHERE id = %s", [collection_id])
        connection.execute(_RECORD_CHANGE_SQL, [base_id, Jsonb(file_ids)])
        connection.commit()
        connection.autocommit = True
        connection.execute(f"ANALYZE file, passage, {table}")
    return file_ids, first_passage_id
