"""Documents, database helpers and assertions for the tests that use a `ManualWorker`."""

import asyncio

import psycopg

from tests.support.waiting import wait_until

# Enough blank lines to send a file to the object store and the parse queue.
LARGE_FILE_PADDING = "\n" * 40_000
_BLOCKED_BACKENDS_SQL = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE %s"


def build_markdown(version, section_count=2):
    """Build a document whose first section is the same in every `version`, and whose other sections differ."""
    sections = (f"# Part {number}\n\notter v{version}" for number in range(1, section_count))
    return "\n\n".join(["# Part 0\n\notter common", *sections])


def split_sections(text):
    """Return the sorted segment texts of a document from `build_markdown`."""
    return sorted(section.strip() for section in text.split("# ") if section.strip())


def connect_database(knowledge_base):
    return psycopg.connect(knowledge_base.stack.database_urls["knowledge"])


async def wait_for_blocked_backend(knowledge_base, statement_pattern):
    """Wait until a statement LIKE `statement_pattern` waits for a lock, and return its backend's pid."""
    (row,) = await asyncio.to_thread(
        wait_until, lambda: knowledge_base.execute_sql(_BLOCKED_BACKENDS_SQL, statement_pattern)
    )
    return row["pid"]


async def assert_no_orphans(knowledge_base, worker):
    """Run garbage collection, then assert that no row, object or vector table is orphaned."""
    await worker.run_garbage_collection()
    knowledge_base.assert_consistent()
    assert not knowledge_base.find_unmatched_objects()
    assert not knowledge_base.execute_sql("SELECT 1 FROM reclamation_intent WHERE NOT uncertain")
    assert not knowledge_base.execute_sql(
        "SELECT 1 FROM pg_tables WHERE tablename LIKE 'vectors_%' AND substr(tablename, 9) NOT IN"
        " (SELECT unnest(ARRAY[collection_id, next_collection_id]) FROM corpus EXCEPT SELECT NULL)"
    )
