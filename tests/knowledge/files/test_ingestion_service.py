"""`ingest_file` without an HTTP request, as a job calls it."""

import pytest

from citewell_common.context import CallerContext
from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, Queue
from citewell_common.jobs.leases import claim_job
from citewell_common.jobs.router import JobRouter
from citewell_common.jobs.runner import JobRunner
from citewell_contracts.access import Role
from citewell_contracts.knowledge.bases import BaseNotFound
from citewell_contracts.knowledge.uploads import UploadOptions
from citewell_contracts.problems import Forbidden, InvalidRequest
from citewell_knowledge.ingestion.service import ingest_file
from tests.knowledge.files.support import assert_no_orphans
from tests.support.knowledge_base import SEARCH_MODES
from tests.support.services import build_caller

TEXT = "Otters hold hands."
INGEST_JOB = JobKind("test.ingest", JobPayload, Queue("test"))


@pytest.fixture
def tenant_id(knowledge_base):
    return knowledge_base.get_json("")["ownership"]["tenantId"]


@pytest.fixture
def local_path(tmp_path):
    path = tmp_path / "download"
    path.write_text(TEXT)
    return path


async def test_ingest_file_from_job_makes_file_searchable(knowledge_base, worker, tenant_id, local_path):
    router = JobRouter()

    @router.handle_job(INGEST_JOB)
    async def ingest_local_file(job):
        context, options = CallerContext(job.app, job.caller), UploadOptions(metadata={"source": "job"})
        await ingest_file(context, knowledge_base.code, "./synced//note.txt", local_path, options)
        local_path.unlink()

    async with worker.app.db.begin_transaction() as session:
        await enqueue_job(session, INGEST_JOB, tenant_id, JobPayload())
    job = await claim_job(worker.app, INGEST_JOB.queue.name, {INGEST_JOB.name: INGEST_JOB})
    await JobRunner(worker.app, router).run_job(job)
    await worker.run_all_jobs()

    (file,) = knowledge_base.get_json("files")["items"]
    assert (file["name"], file["status"], file["metadata"]) == ("synced/note.txt", "READY", {"source": "job"})
    for mode in SEARCH_MODES:
        (hit,) = knowledge_base.run_search("otters", mode)["hits"]
        assert (hit["fileId"], hit["text"]) == (file["id"], TEXT)
    await assert_no_orphans(knowledge_base, worker)


async def test_ingest_file_checks_tenant_role_and_name(knowledge_base, worker, tenant_id, local_path):
    for caller, name, expected_error in (
        (build_caller("other-tenant"), "note.txt", BaseNotFound),
        (build_caller(tenant_id, role=Role.VIEWER), "note.txt", Forbidden),
        (build_caller(tenant_id), "../note.txt", InvalidRequest),
    ):
        with pytest.raises(expected_error):
            await ingest_file(
                CallerContext(worker.app, caller), knowledge_base.code, name, local_path, UploadOptions()
            )
    assert knowledge_base.get_json("files")["items"] == []
    await assert_no_orphans(knowledge_base, worker)
