"""Tests of usage and cost accounting."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from citewell_gateway.usage.meter import UsageCounters
from tests.gateway.support import post_chat
from tests.support.api import get_success_json
from tests.support.identities import create_user
from tests.support.provider import Fault
from tests.support.waiting import wait_until


def get_usage_page(client, instance_id, **query):
    return get_success_json(client.get("/api/models/usage", params={"instanceId": instance_id} | query))


def test_list_usage_sums_counters_and_cost_per_instance_and_caller(admin, provider):
    instance_id, user = provider.register_instance(admin, inputPrice=2, outputPrice=10), create_user(admin)
    get_success_json(post_chat(admin, instance_id))
    get_success_json(post_chat(user, instance_id))
    assert post_chat(user, instance_id, stream=True).text.endswith("[DONE]\n\n")
    provider.fault = lambda request: Fault(400)
    post_chat(user, instance_id)

    first_page = get_usage_page(admin, instance_id, limit=1)
    rows = first_page["items"] + get_usage_page(admin, instance_id, cursor=first_page["nextCursor"])["items"]
    [user_row] = [row for row in rows if row["caller"].endswith(user.id)]
    assert len(rows) == 2
    assert [user_row[name] for name in ("calls", "failures", "inputTokens", "outputTokens")] == [3, 1, 22, 14]
    assert user_row["cost"] == pytest.approx((22 * 2 + 14 * 10) / 1e6)
    assert get_usage_page(admin, instance_id, until="2020-01-01")["items"] == []


@pytest.mark.parametrize("token_count", [-5, 2**63])
def test_apply_prices_resets_out_of_range_token_count(token_count):
    usage = UsageCounters(input_tokens=token_count, output_tokens=7)
    usage.apply_prices(1, 1)
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == (0, 7, 7e-6)


def test_erasure_deletes_usage_including_requests_in_progress(admin, provider):
    instance_id, user = provider.register_instance(admin), create_user(admin)
    get_success_json(post_chat(user, instance_id))

    def list_usage():
        return get_usage_page(admin, instance_id)["items"]

    assert list_usage()
    with ThreadPoolExecutor() as executor, provider.hold_requests():
        executor.submit(post_chat, user, instance_id)
        wait_until(lambda: provider.held_count)
        get_success_json(
            admin.post("/api/erasures", json={"person": {"subject": user.id}, "confirmation": "ERASE_PERSON"})
        )
        wait_until(lambda: not list_usage())
    assert not list_usage()
