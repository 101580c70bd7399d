"""Checks through the public API that one tenant's backlog does not make another tenant's requests fail."""

import asyncio

import aiohttp

from tests.support.api import create_base, get_success_json, search_base, upload_and_wait
from tests.support.identities import create_tenant
from tests.support.waiting import wait_until

QUESTION = "How many days of annual leave are there?"


def create_leave_base(client):
    code = create_base(client)
    upload_and_wait(client, code, "leave.txt", "Employees have twenty days of annual leave.")
    return code


async def test_questions_to_hung_chat_model_overload_only_their_tenant(admin, owner, provider):
    other_tenant = create_tenant(admin)
    other_code = create_leave_base(other_tenant)
    instance_id = provider.register_instance(owner, maxConcurrency=300)
    body = {
        "bases": [create_leave_base(owner)],
        "question": QUESTION,
        "chatInstanceId": instance_id,
        "mode": "keyword",
    }

    def use_other_tenant():
        wait_until(lambda: provider.held_count + sum(task.done() for task in tasks) == len(tasks))
        get_success_json(other_tenant.get("/api/me"))
        assert search_base(other_tenant, other_code, QUESTION)["hits"]
        upload_and_wait(other_tenant, other_code, "new.txt", "A new file.")
        answer = other_tenant.post("/ai/rag/query", json={"bases": [other_code], "question": QUESTION})
        assert get_success_json(answer)["citations"]

    async def ask_question():
        async with session.post("/ai/rag/query", json=body) as response:
            return response.status, (await response.json(content_type=None)).get("code")

    async with aiohttp.ClientSession(
        str(owner.base_url),
        headers={"Authorization": f"Bearer {owner.token}"},
        connector=aiohttp.TCPConnector(limit=0),
    ) as session:
        with provider.hold_requests():
            tasks = [asyncio.create_task(ask_question()) for _ in range(270)]
            try:
                await asyncio.to_thread(use_other_tenant)
                assert (503, "OVERLOADED") in {task.result() for task in tasks if task.done()}
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
            wait_until(lambda: not provider.held_count)
