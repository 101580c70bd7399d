"""The console's screen for business indexes and resolvers, with the example shop as the business system."""

import pytest
from playwright.async_api import expect

from citewell import Client
from examples.orders.server import run_shop
from tests.console.helpers import (
    click_by_name,
    close_dialog,
    fill_fields,
    get_dialog,
    get_row,
    get_section,
    open_route,
    read_secrets,
    run_row_action,
    submit_dialog,
)


@pytest.fixture
def shop(stack, owner, tmp_path):
    with Client(stack.url, owner.token) as client, run_shop(client, tmp_path) as (shop, _):
        yield shop


async def test_index_is_tested_as_a_customer_and_resolver_scope_and_secret_change(page, shop):
    name = shop.registration.app.name
    await open_route(page, "indexes")
    index_row, resolver_row = get_row(get_section(page, "Indexes"), name), get_row(page, "/resolve")

    async def assert_test_result(subject, expected_text):
        await run_row_action(index_row, "Test")
        fields = {"Question": "order SO-1187", "Search as": f"A user of {name}"}
        await fill_fields(get_dialog(page), fields | {"User ID in the application": subject})
        await click_by_name(get_dialog(page), "Search")
        await expect(get_dialog(page)).to_contain_text(expected_text)
        await close_dialog(page)

    await assert_test_result("customer-1", "delayed until Friday")
    await assert_test_result("customer-9", "their audience does not include this person")
    await run_row_action(resolver_row, "New secret")
    await submit_dialog(page)
    assert (await read_secrets(page))["Secret"] != shop.registration.resolver.secret
    await assert_test_result("customer-1", "the call to their resolver failed")
    await run_row_action(resolver_row, "Edit")
    await submit_dialog(page, {"Scope": "Whole tenant"})
    await expect(resolver_row).to_contain_text("Whole tenant")
    await assert_test_result("customer-1", "no resolver with their key is registered in this index's scope")


async def test_new_index_gets_a_sync_key(page):
    await open_route(page, "indexes")
    await click_by_name(page, "New index")
    await submit_dialog(page, {"Name": "Tickets"})
    await run_row_action(get_row(page, "Tickets"), "Sync keys")
    await click_by_name(page, "Add a sync key")
    await submit_dialog(page, {"Source system": "helpdesk"})
    key_id = (await read_secrets(page))["ID"]
    await expect(get_row(page, "helpdesk")).to_contain_text(key_id)
