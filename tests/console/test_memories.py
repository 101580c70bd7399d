"""The console's screens for a person's memories."""

import json
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from tests.console.helpers import (
    click_by_name,
    download_text,
    fill_fields,
    get_dialog,
    get_row,
    open_route,
    run_row_action,
    submit_dialog,
)
from tests.support.api import get_success_json

MEMORIES_PATH = "/api/me/memories"
MARKUP = "<img src=x onerror=alert(1)><u>under"


def list_memories(client):
    return get_success_json(client.get(MEMORIES_PATH))["items"]


def extract_memories(client, provider, *statements):
    proposals = [
        {"turn": 1, "quote": text, "content": text, "type": "FACT", "confidence": 0.9} for text in statements
    ]
    provider.replies.append(json.dumps({"memories": proposals}))
    messages = [{"role": "user", "content": ". ".join(statements)}]
    request = {"messages": messages, "chatInstanceId": provider.register_instance(client)}
    get_success_json(client.post(f"{MEMORIES_PATH}/extractions", json=request))


async def test_memories_show_and_filter_by_group_tag_and_expiry(page, owner):
    group = get_success_json(owner.post(f"{MEMORIES_PATH}/groups", json={"name": "Work"}))
    expiry = (datetime.now(UTC) + timedelta(days=3)).isoformat()
    for fields in (
        {"content": "Grouped", "groupId": group["id"]},
        {"content": "Expiring", "expiresAt": expiry},
    ):
        get_success_json(owner.post(MEMORIES_PATH, json=fields))
    await open_route(page, "memories")
    await click_by_name(page, "Add a memory")
    await submit_dialog(page, {"Content": MARKUP, "Tags": "food"})
    contents = page.locator("tbody td:first-child")
    await expect(contents).to_have_text([MARKUP, "Expiring", "Grouped"])
    await expect(get_row(page, "Grouped")).to_contain_text("Work")
    await expect(get_row(page, "Expiring").locator("[data-label=Expires]")).to_contain_text(expiry[:4])

    await fill_fields(page, {"Group": "Work"})
    await expect(contents).to_have_text(["Grouped"])
    await fill_fields(page, {"Group": "Any group", "Expires": "Expires within 7 days"})
    await expect(contents).to_have_text(["Expiring"])
    await fill_fields(page, {"Expires": "Any expiry"})
    await click_by_name(page, "food")
    await expect(contents).to_have_text([MARKUP])

    await click_by_name(page, "Recall test", "link")
    await fill_fields(page, {"Question": MARKUP})
    await click_by_name(page, "Recall")
    await expect(contents.first).to_have_text(MARKUP)
    await expect(page.locator("img[onerror], u")).to_have_count(0)
    assert len(json.loads(await download_text(page, page.get_by_role("link", name="Export")))["items"]) == 3
    await click_by_name(page, "Erase all")
    await submit_dialog(page)
    assert list_memories(owner) == []


async def test_group_is_renamed_and_its_memory_is_saved_after_the_group_is_deleted(page, owner):
    group = get_success_json(owner.post(f"{MEMORIES_PATH}/groups", json={"name": "Work"}))
    get_success_json(owner.post(MEMORIES_PATH, json={"content": "I sit upstairs", "groupId": group["id"]}))
    await open_route(page, "memories/groups")
    await run_row_action(get_row(page, "Work"), "Rename")
    await submit_dialog(page, {"Name": "Office"})
    await click_by_name(page, "Memories", "link")
    await run_row_action(get_row(page, "Office"), "Edit")
    await fill_fields(get_dialog(page), {"Content": "I sit downstairs", "Group": "Office"})
    get_success_json(owner.delete(f"{MEMORIES_PATH}/groups/{group['id']}"))
    await submit_dialog(page)
    assert [(memory["content"], memory["groupId"]) for memory in list_memories(owner)] == [
        ("I sit downstairs", None)
    ]


async def test_dialog_save_reloads_each_query_once(page):
    await open_route(page, "memories/groups")
    methods = []
    page.on("request", lambda request: "/memories/groups" in request.url and methods.append(request.method))
    await click_by_name(page, "Add a group")
    await submit_dialog(page, {"Name": "Work"})
    await run_row_action(get_row(page, "Work"), "Rename")
    await submit_dialog(page, {"Name": "Office"})
    await expect(get_row(page, "Office")).to_be_visible()
    assert methods == ["POST", "GET", "PUT", "GET"]


async def test_history_shows_superseded_text_until_it_is_deleted(page, owner):
    for content in ("I live in Boston", "I live in Oregon"):
        get_success_json(owner.post(MEMORIES_PATH, json={"content": content, "semanticKey": "home"}))
    await open_route(page, "memories")
    await run_row_action(get_row(page, "Oregon"), "History")
    await expect(get_dialog(page)).to_contain_text("I live in Boston")
    await click_by_name(page, "Delete the history")
    await submit_dialog(page)
    await expect(get_dialog(page)).to_contain_text("Nothing has superseded")


async def test_extracted_memories_are_approved_or_rejected(page, owner, provider):
    extract_memories(owner, provider, "I am allergic to peanuts", "I live in Oregon")
    await open_route(page, "memories")
    await click_by_name(page, "Review (2)", "link")
    cards = page.get_by_role("article")
    await expect(cards.filter(has_text="peanuts")).to_contain_text("Your words: I am allergic to peanuts")
    await click_by_name(cards.filter(has_text="peanuts"), "Approve")
    await expect(cards).to_have_count(1)
    await click_by_name(cards, "Reject")
    await submit_dialog(page)
    await expect(page.get_by_text("Nothing awaits your review.")).to_be_visible()
    assert [(memory["content"], memory["pendingReview"]) for memory in list_memories(owner)] == [
        ("I am allergic to peanuts", False)
    ]
