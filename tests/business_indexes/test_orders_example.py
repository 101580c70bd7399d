"""End-to-end tests of the order system example."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from citewell.bizindex import Removal
from examples.orders.server import run_shop
from examples.orders.store import Order
from tests.support.agents import AGENTS_PATH, change_agent
from tests.support.api import get_success_json
from tests.support.identities import create_client
from tests.support.provider import Reply
from tests.support.retention import create_hold, find_traces, release_hold, start_erasure, wait_for_receipt
from tests.support.waiting import wait_until

QUESTION = "Where is my order?"
INDEX_ONLY_TEXT = "supplier strike"


def create_customer_client(shop, customer):
    return create_client(shop.registration.citewell_url, shop.create_customer_token(customer))


def ask_agent(shop, customer, question=QUESTION):
    path = f"/ai/agents/{shop.registration.agent_code}/ask"
    response = create_customer_client(shop, customer).post(path, json={"question": question})
    assert INDEX_ONLY_TEXT not in response.text
    return get_success_json(response)


def get_cited_names(answer):
    return [citation["fileName"] for citation in answer["citations"]]


def test_example_runs_with_one_command(stack):
    environment = os.environ | {"CITEWELL_URL": stack.url, "CITEWELL_API_KEY": stack.api_key}
    command, project_root = [sys.executable, "-m", "examples.orders", "--once"], Path(__file__).parents[2]
    lines = subprocess.check_output(command, env=environment, cwd=project_root, text=True).splitlines()
    assert ["delayed" in lines[1], "shipped" in lines[3], "morning" in lines[5]] == [True] * 3


def test_same_question_returns_each_customers_own_record(shop):
    assert get_cited_names(ask_agent(shop, "customer-1")) == ["Order SO-1187"]
    assert get_cited_names(ask_agent(shop, "customer-2")) == ["Order SO-1204"]
    assert "1187" not in json.dumps(
        get_cited_names(ask_agent(shop, "customer-2", "the delayed order to Hamburg"))
    )
    assert ask_agent(shop, "customer-3")["outcome"] == "NO_EVIDENCE"
    assert ask_agent(shop, "customer-1", "Who painted the Mona Lisa?")["outcome"] == "NO_EVIDENCE"


def test_resolver_result_overrides_outdated_reference(shop):
    first_answer, order = ask_agent(shop, "customer-1"), shop.orders.get_order("SO-1187")

    def get_stored_answer():
        return get_success_json(
            create_customer_client(shop, "customer-1").get(f"/ai/answers/{first_answer['id']}")
        )

    assert (get_stored_answer()["citations"], first_answer["citations"][0]["newerThanIndex"]) == (
        first_answer["citations"],
        False,
    )
    shop.orders.save_order(replace(order, status="out for delivery"))
    updated_answer = ask_agent(shop, "customer-1")
    assert (
        "out for delivery" in updated_answer["answer"],
        updated_answer["citations"][0]["newerThanIndex"],
    ) == (True, True)
    shop.orders.save_order(replace(order, customer="customer-2"))
    denied_answer = ask_agent(shop, "customer-1")
    assert (
        denied_answer["outcome"],
        "1187" in str(denied_answer["citations"]),
        get_stored_answer()["withheld"],
    ) == (
        "NO_EVIDENCE",
        False,
        True,
    )
    shop.orders.delete_order("SO-1187")
    assert ask_agent(shop, "customer-1")["outcome"] == "NO_EVIDENCE"


def test_stored_answer_is_withheld_without_index_or_resolver(shop, admin):
    path, agent_code = f"/ai/answers/{ask_agent(shop, 'customer-1')['id']}", shop.registration.agent_code
    customer, workflow = (
        create_customer_client(shop, "customer-1"),
        get_success_json(admin.get(f"{AGENTS_PATH}/{agent_code}"))["definition"]["workflow"],
    )
    change_agent(admin, agent_code, workflow=[{"type": "recall_memory"}, {"type": "answer"}])
    assert get_success_json(customer.get(path))["withheld"]
    change_agent(admin, agent_code, workflow=workflow)
    assert not get_success_json(customer.get(path))["withheld"]
    resolver = get_success_json(admin.get("/api/resolvers", params={"limit": 1000}))["items"][-1]
    get_success_json(admin.delete(f"/api/resolvers/{resolver['id']}"))
    assert get_success_json(customer.get(path))["withheld"]
    assert (
        customer.post(f"{AGENTS_PATH}/{agent_code}/ask", json={"question": QUESTION}).json()["code"]
        == "RESOLVER_UNAVAILABLE"
    )


def test_index_text_is_not_sent_to_chat_model(sdk, admin, provider, tmp_path):
    provider.replies += [Reply("It is delayed [1].")]
    with run_shop(sdk, tmp_path, provider.register_instance(admin, "CHAT")) as (shop, _):
        assert get_cited_names(ask_agent(shop, "customer-1")) == ["Order SO-1187"]
    request_bodies = json.dumps(provider.get_request_bodies("chat/completions"))
    assert (
        "delayed until Friday" in request_bodies,
        INDEX_ONLY_TEXT in request_bodies,
        "SO-1204" in request_bodies,
    ) == (True, False, False)


def test_customer_finds_own_order_among_ten_thousand(shop, wait_for_vectors):
    orders = [
        Order(f"SO-{20_000 + number}", f"buyer-{number}", "Lyon", "1 chair", "shipped")
        for number in range(10_000)
    ]
    extra_orders = [
        Order(f"SO-{30_000 + number}", "buyer-7", "Lyon", "1 chair", "shipped") for number in range(30)
    ]
    with shop.create_index_client() as index:
        index.upsert(map(shop.build_reference, orders + extra_orders))
    for order in (orders[7], orders[4242], *extra_orders):
        shop.orders.save_order(order)
    wait_for_vectors(shop.registration.index_id)
    assert get_cited_names(ask_agent(shop, "buyer-4242")) == ["Order SO-24242"]
    assert get_cited_names(ask_agent(shop, "buyer-7", "SO-30017"))[0] == "Order SO-30017"
    assert "Order SO-24242" not in get_cited_names(ask_agent(shop, "buyer-7", "SO-24242"))


def test_erasure_removes_customer_references(shop, stack, admin):
    shop.orders.save_order(Order("SO-9", "customer-1", "Quuxhaven", "1 chair", "shipped"))
    shop.sync_orders()
    assert find_traces(stack, "Quuxhaven")
    wait_for_receipt(
        admin,
        start_erasure(admin, create_client(stack.url, id="customer-1", domain=shop.registration.app.id)),
    )
    assert not find_traces(stack, "Quuxhaven")
    assert get_cited_names(ask_agent(shop, "customer-2")) == ["Order SO-1204"]


def test_removed_reference_under_hold_is_hidden_and_retained_until_release(
    shop, stack, admin, wait_for_vectors
):
    order = Order("SO-9", "customer-9", "Zorkford", "1 chair", "shipped")
    shop.orders.save_order(order)
    shop.sync_orders()
    hold = create_hold(admin, person={"domain": shop.registration.app.id, "subject": order.customer})
    with shop.create_index_client() as index:
        assert index.upsert([shop.build_reference(replace(order, city="Lyon", version=2))]).counts == {
            "HELD": 1
        }
        assert index.remove([Removal(resource_type="order", resource_id="SO-9", version=2)]).counts == {
            "REMOVED": 1
        }
    wait_for_vectors(shop.registration.index_id)
    assert ask_agent(shop, order.customer)["outcome"] == "NO_EVIDENCE"
    assert "knowledge.passage" in find_traces(stack, "Zorkford")
    release_hold(admin, hold)
    wait_until(lambda: not find_traces(stack, "Zorkford"))
