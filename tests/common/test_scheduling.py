"""Tests of the per-tenant admission limit and slot scheduler."""

import asyncio
import random
from contextlib import AsyncExitStack

import pytest

from citewell_common import scheduling
from citewell_common.http import admission
from citewell_common.scheduling import TenantScheduler, suspend_slot


async def create_contended_scheduler(slot_count):
    scheduler = TenantScheduler(slot_count)
    async with scheduler.hold_slot("other"):
        return scheduler


async def measure_peak_concurrency(scheduler, request_count):
    running_count, peak_count = 0, 0

    async def run_request():
        nonlocal running_count, peak_count
        async with scheduler.hold_slot("a"):
            running_count += 1
            peak_count = max(peak_count, running_count)
            await asyncio.sleep(0)
            running_count -= 1

    await asyncio.gather(*(run_request() for _ in range(request_count)))
    return peak_count


@pytest.fixture(autouse=True)
def disable_expiry(monkeypatch):
    monkeypatch.setattr(scheduling, "MAX_HOLD_SECONDS", 600)
    monkeypatch.setattr(scheduling, "CONTENTION_SECONDS", 600)


async def test_scheduler_narrows_concurrency_only_while_tenants_compete():
    assert await measure_peak_concurrency(TenantScheduler(2), 50) == scheduling.UNCONTENDED_SLOT_COUNT
    assert await measure_peak_concurrency(await create_contended_scheduler(2), 50) == 2


async def test_scheduler_runs_other_tenant_ahead_of_backlog():
    scheduler, finished_tenants = await create_contended_scheduler(1), []

    async def run_request(tenant_id):
        async with scheduler.hold_slot(tenant_id):
            await asyncio.sleep(0)
        finished_tenants.append(tenant_id)

    await asyncio.gather(*map(run_request, ["a"] * 100 + ["b"]))
    assert finished_tenants.index("b") <= 1


@pytest.mark.parametrize("is_suspended", [True, False], ids=["suspended", "expired"])
async def test_waiting_request_does_not_block_its_tenant(monkeypatch, is_suspended):
    if not is_suspended:
        monkeypatch.setattr(scheduling, "MAX_HOLD_SECONDS", 0.01)
    scheduler, barrier = await create_contended_scheduler(1), asyncio.Barrier(5)

    async def run_request():
        async with scheduler.hold_slot("a"), suspend_slot() if is_suspended else AsyncExitStack():
            return await barrier.wait()

    assert len(await asyncio.wait_for(asyncio.gather(*(run_request() for _ in range(5))), 20)) == 5


@pytest.mark.parametrize("seed", range(20))
async def test_scheduler_leaks_no_slot_under_cancellation_and_concurrent_calls(seed):
    rng, scheduler = random.Random(seed), await create_contended_scheduler(2)

    async def call_service():
        async with suspend_slot():
            for _ in range(rng.randrange(4)):
                await asyncio.sleep(0)

    async def run_request():
        async with scheduler.hold_slot("a"):
            calls.extend(asyncio.create_task(call_service()) for _ in range(rng.randrange(3)))
            await call_service()

    calls, requests = [], [asyncio.create_task(run_request()) for _ in range(40)]
    for request in rng.sample(requests, 25):
        await asyncio.sleep(0)
        request.cancel()
    await asyncio.wait_for(asyncio.gather(*requests, return_exceptions=True), 20)
    await asyncio.wait_for(asyncio.gather(*calls), 20)
    assert await asyncio.wait_for(measure_peak_concurrency(scheduler, 10), 20) == 2


async def test_admission_gives_lone_tenant_whole_limit_and_others_an_equal_share(monkeypatch):
    monkeypatch.setattr(admission, "REJECTION_DELAY_SECONDS", 0)
    controller = admission.AdmissionController(12)

    async def count_admitted_requests(exit_stack, tenant_id):
        for admitted_count in range(100):
            try:
                await exit_stack.enter_async_context(controller.admit_request(tenant_id))
            except admission.Overloaded:
                return admitted_count

    for _ in range(2):
        async with AsyncExitStack() as exit_stack:
            assert [await count_admitted_requests(exit_stack, tenant_id) for tenant_id in "abc"] == [12, 6, 4]
