"""Imports that race with requests, lose their lease or are interrupted."""

import asyncio
from unittest import mock

import pytest

from tests.knowledge.files.state_machine import FileStateMachine
from tests.knowledge.files.support import (
    assert_no_orphans,
    build_markdown,
    connect_database,
    split_sections,
    wait_for_blocked_backend,
)
from tests.support.documents import render_text_image, serialize_document
from tests.support.knowledge_base import get_embedded_texts


@pytest.mark.parametrize("seed", [1, 2])
async def test_search_matches_published_revisions_after_every_random_step(
    knowledge_base, provider, worker, seed
):
    instance_ids = [
        provider.register_instance(knowledge_base.client, "EMBEDDING", model=model) for model in "ab"
    ]
    state_machine = FileStateMachine(knowledge_base, worker, instance_ids, seed)
    weights = {
        state_machine.upload_file: 5,
        state_machine.start_job: 9,
        state_machine.resume_job: 5,
        worker.expire_leases: 2,
        state_machine.roll_back_file: 2,
        state_machine.delete_file: 1,
        state_machine.restore_or_purge_file: 1,
        state_machine.rebuild_vectors: 1,
        worker.run_garbage_collection: 1,
    }
    for run_step in state_machine.random.choices(list(weights), list(weights.values()), k=80):
        await run_step()
        state_machine.check_invariants()
    await worker.run_all_jobs()
    while state_machine.paused_jobs:
        await state_machine.resume_job()
    for file in state_machine.check_invariants():
        assert (file["status"], file["liveRevision"]) == (
            "READY",
            state_machine.revisions_by_file[file["id"]][-1],
        )
    await assert_no_orphans(knowledge_base, worker)


@pytest.mark.parametrize(
    "expiry_sql", ["UPDATE job SET run_at = now()", "UPDATE file_revision SET deadline = now()"]
)
async def test_run_past_lease_or_deadline_publishes_nothing(knowledge_base, worker, expiry_sql):
    state_machine = FileStateMachine(knowledge_base, worker)
    file = knowledge_base.upload_file("a.md", build_markdown(1))
    await state_machine.start_job()
    assert state_machine.paused_jobs
    knowledge_base.execute_sql(expiry_sql)
    await state_machine.resume_job()
    assert knowledge_base.search_texts("otter") == []
    await worker.run_all_jobs()
    assert knowledge_base.get_json(f"files/{file['id']}")["status"] == "READY"


async def test_run_restarts_when_collection_is_dropped_before_first_response(knowledge_base, worker):
    state_machine = FileStateMachine(knowledge_base, worker)
    file = knowledge_base.upload_file("a.md", build_markdown(1))
    await state_machine.start_job()
    knowledge_base.request_json("POST", "index/rebuild")
    await worker.run_garbage_collection()
    await state_machine.resume_job()
    await worker.run_all_jobs()
    assert knowledge_base.get_json(f"files/{file['id']}")["status"] == "READY"
    await assert_no_orphans(knowledge_base, worker)


async def test_failed_publish_keeps_staged_vectors(knowledge_base, provider, worker):
    knowledge_base.upload_file("a.md", build_markdown(1))
    with mock.patch(
        "citewell_knowledge.ingestion.publishing.publish_embedded_sources", side_effect=RuntimeError
    ):
        await worker.runner.run_job(await worker.claim_next_job())
    await worker.run_all_jobs()
    assert knowledge_base.get_json("file-counts")["ready"] == 1 and len(get_embedded_texts(provider)) == 2


async def test_scanned_file_waits_in_ocr_queue_without_blocking_other_files(knowledge_base, worker):
    image = serialize_document(render_text_image("Invoice overdue"), "PNG")
    scanned_file = knowledge_base.upload_file("scan.png", image)
    knowledge_base.upload_file("a.md", build_markdown(1))
    await worker.run_all_jobs()
    assert [file["status"] for file in knowledge_base.get_json("files")["items"]] == ["READY", "QUEUED"]
    assert knowledge_base.execute_sql(
        "SELECT queue FROM job WHERE payload->>'corpusId' = %s", knowledge_base.id
    ) == [{"queue": "ocr"}]
    await worker.runner.run_job(await worker.claim_next_job(["ocr"]))
    await worker.run_all_jobs()
    assert knowledge_base.run_search("invoice")["hits"][0]["fileId"] == scanned_file["id"]


@pytest.mark.parametrize("is_rebuilding", [False, True])
async def test_blocked_restore_does_not_block_other_files(knowledge_base, worker, is_rebuilding):
    blocked_file = knowledge_base.upload_file("a.md", build_markdown(1))
    other_file = knowledge_base.upload_file("b.md", "Beavers.")
    await worker.run_all_jobs()
    if is_rebuilding:
        knowledge_base.request_json("POST", "index/rebuild")
    table = f"vectors_{knowledge_base.get_collection_id()}"
    knowledge_base.request_json("DELETE", f"files/{blocked_file['id']}")
    with connect_database(knowledge_base) as blocking_connection:
        # Until it is rolled back, this row blocks the restore during its inserts.
        blocking_connection.execute(
            f"INSERT INTO {table} SELECT p.id, 0, '', '', '', embedding FROM passage p, {table}"
            " WHERE p.source_id = %s LIMIT 1",
            [blocked_file["id"]],
        )
        restore_task = asyncio.create_task(
            asyncio.to_thread(knowledge_base.request_json, "POST", f"files/{blocked_file['id']}/restore")
        )
        await wait_for_blocked_backend(knowledge_base, f"COPY {table}%")
        knowledge_base.request_json("DELETE", f"files/{other_file['id']}")
        await worker.run_all_jobs()
        assert knowledge_base.search_texts("otter beavers") == []
        blocking_connection.rollback()
    await restore_task
    await worker.run_all_jobs()
    assert (table != f"vectors_{knowledge_base.get_collection_id()}") == is_rebuilding
    assert sorted(knowledge_base.search_texts("otter", "vector")) == split_sections(build_markdown(1))
    await assert_no_orphans(knowledge_base, worker)
