"""Object store writes that fail, finish late or race with garbage collection."""

import io
from unittest import mock

import pytest

from citewell_contracts.knowledge.files import StoreUnavailable
from citewell_knowledge.storage.blobs import (
    BlobStore,
    StoreChanged,
    get_object_key,
    initialize_storage,
)
from citewell_knowledge.storage.store import ObjectStoreError
from tests.knowledge.files.support import (
    LARGE_FILE_PADDING,
    assert_no_orphans,
    build_markdown,
)


async def test_write_with_unknown_outcome_is_rechecked_indefinitely(knowledge_base, worker):
    blobs = worker.app.get_singleton(BlobStore)
    knowledge_base.execute_sql("DELETE FROM reclamation_intent WHERE uncertain")
    with (
        mock.patch.object(blobs.store, "put_object", side_effect=ObjectStoreError("Timed out.")),
        pytest.raises(StoreUnavailable),
    ):
        async with blobs.open_writer() as writer:
            await writer.write_blob(b"late")
    intents_sql = (
        "SELECT id, state, due_at - now() AS wait FROM reclamation_intent WHERE uncertain ORDER BY id"
    )
    retry_delays = []
    for _ in range(3):
        await worker.run_garbage_collection()
        retry_delays.append(knowledge_base.execute_sql(intents_sql)[0]["wait"])
    assert retry_delays == sorted(retry_delays)
    key = get_object_key(knowledge_base.execute_sql(intents_sql)[0]["id"])
    blobs.store.put_object(key, io.BytesIO(b"late"))
    await worker.run_garbage_collection()
    assert blobs.store.count_entries(key) == 0
    assert {intent["state"] for intent in knowledge_base.execute_sql(intents_sql)} == {"UNCERTAIN"}

    with mock.patch.object(blobs, "identity", "folder:another"):
        with pytest.raises(StoreChanged):
            await initialize_storage(worker.app)
        for intent in knowledge_base.client.get("/ai/knowledge/reclamation").json()["items"]:
            knowledge_base.client.delete(f"/ai/knowledge/reclamation/{intent['id']}")
        await initialize_storage(worker.app)


async def test_collected_write_cannot_be_adopted_and_referenced_object_is_not_collected(
    knowledge_base, worker
):
    blobs = worker.app.get_singleton(BlobStore)
    async with blobs.open_writer() as writer:
        blob = await writer.write_blob(b"slow")
        await worker.run_garbage_collection()
        with pytest.raises(StoreUnavailable):
            async with worker.app.db.begin_transaction() as session:
                await writer.attach_blobs(session, [blob])

    file = knowledge_base.upload_file("a.md", build_markdown(1) + LARGE_FILE_PADDING)
    await worker.run_all_jobs()
    knowledge_base.execute_sql(
        "INSERT INTO reclamation_intent (id, kind, target, store, uncertain, state, attempts, due_at)"
        " SELECT 'mistaken', 'OBJECT', original_id, %s, false, 'DUE', 0, now() FROM file_revision WHERE id = %s",
        blobs.identity,
        file["revision"],
    )
    await worker.run_garbage_collection()
    assert knowledge_base.execute_sql(
        "DELETE FROM reclamation_intent WHERE id = 'mistaken' RETURNING state"
    ) == [{"state": "IN_USE"}]
    await assert_no_orphans(knowledge_base, worker)
