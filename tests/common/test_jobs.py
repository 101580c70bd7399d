import asyncio
import json

import pytest

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, LeaseLost, RetryLater
from citewell_common.jobs.leases import claim_job
from citewell_common.jobs.router import JobRouter
from citewell_common.jobs.runner import JobRunner
from citewell_common.rpc.notifier import get_broker_queue_name
from citewell_common.valkey import KEY_PREFIX
from citewell_contracts.problems import InvalidRequest, Unavailable
from tests.support.services import open_app_context
from tests.support.waiting import wait_until_async

KIND = JobKind("test.work", JobPayload, max_attempts=3, max_backoff_seconds=0)


@pytest.fixture(scope="module")
async def shared_app(infra):
    async with open_app_context("runtime", infra.create_environment("runtime", migrate=True)) as app:
        yield app


@pytest.fixture
async def app(shared_app):
    await shared_app.db.fetch_rows("DELETE FROM job")
    return shared_app


async def enqueue_test_job(app, tenant="tenant", **options):
    async with app.db.begin_transaction() as session:
        return await enqueue_job(session, KIND, tenant, JobPayload(), **options)


def claim_test_job(app, after_tenant=""):
    return claim_job(app, KIND.queue.name, {KIND.name: KIND}, after_tenant)


async def drain_queue(app, handler, on_failure=None):
    router = JobRouter()
    router.handle_job(KIND)(handler)
    if on_failure:
        router.handle_failure(KIND)(on_failure)
    while job := await claim_test_job(app):
        await JobRunner(app, router).run_job(job)
    return await app.db.fetch_rows("SELECT dead, attempts, last_error FROM job")


async def test_enqueue_job_is_undone_by_rollback(app):
    with pytest.raises(RuntimeError):
        async with app.db.begin_transaction() as session:
            await enqueue_job(session, KIND, "tenant", JobPayload())
            raise RuntimeError
    assert await claim_test_job(app) is None


async def test_enqueue_job_sends_celery_message_after_commit(app):
    await enqueue_test_job(app)
    message = await wait_until_async(
        lambda: app.redis.rpop(KEY_PREFIX + get_broker_queue_name("runtime", KIND.queue.name))
    )
    assert json.loads(message)["headers"]["task"] == "citewell.wake"


async def test_claim_job_is_exclusive_under_concurrency(app):
    enqueued_ids = {await enqueue_test_job(app) for _ in range(5)}
    claimed_ids = [job.id for job in await asyncio.gather(*(claim_test_job(app) for _ in range(12))) if job]
    assert sorted(claimed_ids) == sorted(enqueued_ids)


async def test_expired_lease_cannot_renew_or_finish_job(app):
    await enqueue_test_job(app)
    expired_job = await claim_test_job(app)
    await app.db.fetch_rows("UPDATE job SET run_at = now() - interval '1 second'")
    successor = await claim_test_job(app)
    assert (successor.id, successor.fence) == (expired_job.id, expired_job.fence + 1)
    assert not await expired_job.renew_lease()
    await expired_job.delete_row()
    with pytest.raises(LeaseLost):
        async with app.db.begin_transaction() as session:
            await expired_job.mark_finished(session)
    async with app.db.begin_transaction() as session:
        await successor.mark_finished(session)
    assert successor.is_finished


async def test_jobs_with_same_key_merge_until_claimed_and_never_overlap(app):
    assert await enqueue_test_job(app, key="same") == await enqueue_test_job(app, key="same")
    running_job = await claim_test_job(app)
    assert await enqueue_test_job(app, key="same") != running_job.id
    assert await claim_test_job(app) is None
    await running_job.delete_row()
    assert await claim_test_job(app)


async def test_claim_job_never_leases_retry_and_new_job_with_same_key(app):
    await enqueue_test_job(app, key="same")
    await (await claim_test_job(app)).release_lease(0, 1)
    await enqueue_test_job(app, key="same")
    for _ in range(20):
        [running_job] = filter(None, await asyncio.gather(*(claim_test_job(app) for _ in range(4))))
        await running_job.release_lease(0, 1)


async def test_renew_lease_fails_after_job_is_reclaimed(app):
    await enqueue_test_job(app, key="same")
    expired_job = await claim_test_job(app)
    await enqueue_test_job(app, key="same")
    await app.db.fetch_rows("UPDATE job SET run_at = now() WHERE leased")
    assert ((await claim_test_job(app)).id, await expired_job.renew_lease()) == (expired_job.id, False)


async def test_claim_job_round_robins_tenants(app):
    for tenant in "aaaab":
        await enqueue_test_job(app, tenant)
    tenant_order = [""]
    while job := await claim_test_job(app, tenant_order[-1]):
        tenant_order.append(job.tenant_id)
    assert "".join(tenant_order) == "abaaa"


@pytest.mark.parametrize(("error", "attempts"), [(Unavailable("later"), 3), (InvalidRequest("never"), 1)])
async def test_runner_retries_only_transient_errors(app, error, attempts):
    async def raise_error(job):
        raise error

    await enqueue_test_job(app)
    assert await drain_queue(app, raise_error) == [(True, attempts, f"{error.code}: {error.detail}")]


async def test_retry_later_does_not_count_an_attempt(app):
    attempts = []

    async def defer_job(job):
        attempts.append(job.attempts)
        if len(attempts) < 5:
            raise RetryLater

    await enqueue_test_job(app)
    assert await drain_queue(app, defer_job) == []
    assert attempts == [1] * 5


async def test_runner_abandons_job_whose_leases_keep_expiring(app):
    failures = []

    async def record_failure(session, job, problem):
        failures.append(problem.code)

    await enqueue_test_job(app)
    await app.db.fetch_rows("UPDATE job SET attempts = 3, leased = true")
    assert await drain_queue(app, pytest.fail, record_failure) == []
    assert failures == ["JOB_ABANDONED"]
