"""Accessibility, keyboard access and translation of the screens for administration, agents, models and memories."""

import re
from functools import partial

import pytest
from playwright.async_api import expect

from tests.console.accessibility import assert_accessible, find_accessibility_problems
from tests.console.helpers import (
    DESKTOP_VIEWPORT,
    PHONE_VIEWPORT,
    click_by_name,
    get_dialog,
    get_row,
    open_route,
    run_row_action,
    set_preferences,
    sign_in,
    wait_for_page_load,
)
from tests.console.test_memories import extract_memories
from tests.support.agents import change_agent, create_agent
from tests.support.api import create_base, get_success_json, upload_file
from tests.support.identities import (
    create_embed_user,
    create_group,
    create_project,
    create_tenant,
    create_user,
)
from tests.support.provider import ScriptedProvider
from tests.support.retention import create_hold, describe_person, set_retention, start_erasure

TABS_BY_FEATURE = {
    "memories": ["list", "review", "groups", "recall"],
    "agents": ["", "new", "edit/help", "edit/help/versions", "edit/help/integration"],
    "indexes": [""],
    "models": ["instances", "local", "catalog", "usage"],
    "admin": [
        "users",
        "groups",
        "roles",
        "scopes",
        "applications",
        "identity-provider",
        "webhooks",
        "storage",
    ],
    "compliance": ["audit", "holds", "retention", "erasures", "mappings"],
    "health": [""],
    "account": [""],
}
# The route, the text of a table row or None, and the action that opens a dialog, in English and in Chinese.
DIALOGS = [
    ("memories", "I prefer", "Edit", "编辑"),
    ("agents/edit/help/versions", "Helper", "Preview", "预览"),
    ("indexes", "Tickets", "Test", "测试"),
    ("indexes", "orders.example", "Edit", "编辑"),
    ("models", "Writer", "Edit", "编辑"),
    ("models", "Writer", "Delete", "删除"),
    ("admin/users", "Payroll Clerk", "Edit", "编辑"),
    ("admin/users", "Payroll Clerk", "Keys", "密钥"),
    ("admin/roles", None, "Give a role", "分配角色"),
    ("compliance/retention", None, "Add a policy", "添加策略"),
    ("compliance/erasures", None, "Erase a person", "抹除某人"),
    ("compliance/erasures", "former", "Receipt", "回执"),
    ("account", None, "Add a key", "添加密钥"),
]
RENDERING_ERROR_PATTERN = re.compile(r"\bundefined\b|\bNaN\b|\[object |Invalid Date|\{\w+[:}]")
CHINESE_PATTERN = re.compile("[\u4e00-\u9fff]")


@pytest.fixture(scope="module")
def tenant_owner(admin):
    """The admin of a tenant in which every list has a row."""
    owner = create_tenant(admin)
    clerk = create_user(owner, "EDITOR", create_project(owner), name="Payroll Clerk")
    create_group(owner, clerk, name="Office")
    customer = create_embed_user(owner, subject="customer-7")
    base_code = create_base(owner, name="Handbook")
    upload_file(owner, base_code, "HR/broken.pdf", b"%PDF-1.7 broken")
    with ScriptedProvider() as provider:
        model_id = provider.register_instance(owner, name="Writer")
        extract_memories(owner, provider, "I am allergic to peanuts")
    create_agent(owner, [base_code], model_id, code="help", callers=[{"domain": customer.domain}])
    change_agent(owner, "help", name="Help desk", greeting="Ask about the handbook.")
    for path, body in (
        ("/api/me/memories", {"content": "I prefer oolong tea", "tags": ["food", "drink"]}),
        ("/api/me/memories/groups", {"name": "Work"}),
        ("/api/business-indexes", {"name": "Tickets"}),
        ("/api/resolvers", {"key": "orders.example", "url": f"{provider.url}/resolve"}),
        ("/api/user-mappings", {"userId": clerk.id, **describe_person(customer)}),
    ):
        get_success_json(owner.post(path, json=body))
    create_hold(owner, person=describe_person(clerk), reason="Dispute")
    set_retention(owner, kbCode=base_code, maxSeconds=365 * 86_400)
    start_erasure(owner, create_embed_user(owner, customer.app, "former"))
    return owner


async def assert_translated(container, language):
    assert not RENDERING_ERROR_PATTERN.search(await container.inner_text())
    await expect(container.page.get_by_role("alert")).to_have_count(0)
    labels = await container.locator("th, label:not(:has(input)), .button.primary").all_text_contents()
    untranslated = [label for label in labels if not CHINESE_PATTERN.search(label)]
    assert untranslated == (labels if language == "en" else [])


@pytest.mark.parametrize("feature", TABS_BY_FEATURE)
async def test_screens_are_accessible_and_translated(context, tenant_owner, feature):
    page = await sign_in(context, tenant_owner)

    for tab in TABS_BY_FEATURE[feature]:
        await open_route(page, f"{feature}/{tab}")
        await assert_accessible(page, f"{feature} {tab}", partial(assert_translated, page.locator("main")))


async def test_tenants_screen_is_accessible(context, admin):
    page = await sign_in(context, admin)
    await open_route(page, "admin/tenants")
    await assert_accessible(page, "admin tenants")


@pytest.mark.parametrize(("language", "theme"), [("en", "light"), ("zh", "dark")])
async def test_dialogs_are_accessible_and_translated_and_close_with_escape(
    context, tenant_owner, language, theme
):
    page, problems = await sign_in(context, tenant_owner), []
    await set_preferences(page, language=language, theme=theme)
    for route, row_text, english_action, chinese_action in DIALOGS:
        action = english_action if language == "en" else chinese_action
        await open_route(page, route)
        await (run_row_action(get_row(page, row_text), action) if row_text else click_by_name(page, action))
        await get_dialog(page).wait_for()
        await wait_for_page_load(page)
        for width, viewport in (("phone", PHONE_VIEWPORT), ("desktop", DESKTOP_VIEWPORT)):
            await page.set_viewport_size(viewport)
            problems += await find_accessibility_problems(
                page, f"dialog {route} {english_action} {language} {width}"
            )
        await assert_translated(get_dialog(page), language)
        await expect(get_dialog(page).locator(":focus")).to_have_count(1)
        await page.keyboard.press("Escape")
        await expect(page.locator(".modal")).to_have_count(0)
    assert problems == []
