"""Recovery after a worker is killed before each commit and after each object store write."""

import itertools
import multiprocessing
import signal

from tests.knowledge.files import workers
from tests.knowledge.files.support import (
    LARGE_FILE_PADDING,
    assert_no_orphans,
    build_markdown,
    split_sections,
)
from tests.support.waiting import wait_until


async def kill_at_every_step(knowledge_base, queues, start_work, verify_recovery):
    """Repeat `start_work` with a worker that is killed one step later each time, until one finishes the work.

    `start_work` returns a predicate that is true once the work is done. Return the number of workers started.
    """
    process_context = multiprocessing.get_context("forkserver")
    process_context.set_forkserver_preload(
        [workers.__name__, "celery.apps.worker", "citewell_knowledge.ingestion.tasks"]
    )
    environment = knowledge_base.stack.build_environment("knowledge")
    for step in itertools.count(1):
        is_done = start_work(step)
        process = process_context.Process(
            target=workers.run_worker_until_step, args=(environment, queues, step)
        )
        process.start()
        try:
            wait_until(lambda: not process.is_alive() or is_done())  # noqa: B023
            has_survived = process.is_alive()
        finally:
            process.kill()
            process.join()
        assert process.exitcode == -signal.SIGKILL
        await verify_recovery(step)
        if has_survived:
            return step


async def test_replacement_survives_kill_at_every_step(knowledge_base, worker):
    versions = [build_markdown(0, 6)]
    knowledge_base.upload_file("a.md", versions[0])
    await worker.run_all_jobs()

    def search_sections():
        keyword_texts, vector_texts = (
            sorted(knowledge_base.search_texts("otter", mode)) for mode in ("keyword", "vector")
        )
        assert keyword_texts == vector_texts
        return keyword_texts

    def replace_file(step):
        versions.append(build_markdown(step, 6))
        knowledge_base.upload_file("a.md", versions[-1] + LARGE_FILE_PADDING)
        return lambda: not knowledge_base.get_json("file-counts")["pending"]

    async def verify_recovery(_):
        assert search_sections() in map(split_sections, versions[-2:])
        await worker.run_all_jobs()
        assert search_sections() == split_sections(versions[-1])
        await assert_no_orphans(knowledge_base, worker)

    assert await kill_at_every_step(knowledge_base, list(workers.QUEUES), replace_file, verify_recovery) > 12


async def test_rebuild_and_purge_survive_kill_at_every_step(knowledge_base, worker):
    knowledge_base.execute_sql("DELETE FROM reclamation_intent WHERE uncertain")
    knowledge_base.upload_file("a.md", build_markdown(0))
    await worker.run_all_jobs()

    def start_rebuild(_):
        knowledge_base.request_json("POST", "index/rebuild")
        return lambda: knowledge_base.get_json("index")["state"] == "READY"

    def purge_file(step):
        file = knowledge_base.upload_file("b.md", build_markdown(step) + LARGE_FILE_PADDING)
        knowledge_base.request_json("POST", f"files/{file['id']}/purge")
        knowledge_base.execute_sql("UPDATE job SET run_at = now() WHERE kind = 'reclamation.run'")
        return lambda: (
            not knowledge_base.execute_sql("SELECT 1 FROM reclamation_intent WHERE due_at <= now()")
        )

    async def verify_recovery(_):
        assert sorted(knowledge_base.search_texts("otter", "vector")) == split_sections(build_markdown(0))
        await worker.run_all_jobs()
        assert knowledge_base.get_json("index")["state"] == "READY"
        await assert_no_orphans(knowledge_base, worker)

    assert await kill_at_every_step(knowledge_base, ["backfill"], start_rebuild, verify_recovery) > 4
    assert await kill_at_every_step(knowledge_base, ["upkeep"], purge_file, verify_recovery) > 2
