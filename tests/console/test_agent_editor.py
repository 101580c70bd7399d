"""The console's agent editor and versions."""

from playwright.async_api import expect

from tests.console.helpers import (
    click_by_name,
    fill_fields,
    get_dialog,
    get_row,
    open_route,
    run_row_action,
    submit_dialog,
)
from tests.support.agents import ask_agent, change_agent, create_agent
from tests.support.api import create_base, get_success_json
from tests.support.identities import create_embed_app, create_embed_user


def get_definition(client, code):
    return get_success_json(client.get(f"/ai/agents/{code}"))["definition"]


async def test_new_agent_explains_missing_source_and_admits_an_application(page, owner, provider):
    create_base(owner, name="Handbook")
    app, model_id = create_embed_app(owner, name="Shop"), provider.register_instance(owner, name="Writer")
    await open_route(page, "agents/new")
    await fill_fields(page, {"Name": "Shop help", "Code": "shop help"})
    await click_by_name(page, "Create")
    await expect(page.get_by_role("alert")).to_have_text(
        "This contains characters that are not allowed here."
    )
    await fill_fields(page, {"Code": "help"})
    await click_by_name(page, "Create")
    await expect(page.get_by_role("alert")).to_contain_text("Choose at least one knowledge base")
    await expect(page.get_by_label("The model decides when to search")).to_have_count(0)

    await fill_fields(page, {"Handbook": True, "Chat model": "Writer"})
    await click_by_name(page, "Add people")
    await submit_dialog(page, {"User of": "Shop", "Who": "Everyone"})
    await expect(page.get_by_text("Everyone in Shop")).to_be_visible()
    await click_by_name(page, "Create")
    await expect(page.get_by_role("heading", name="Shop help")).to_be_visible()
    assert get_definition(owner, "help")["workflow"][-1]["chatInstanceId"] == model_id
    assert ask_agent(create_embed_user(owner, app), "help", "Hello?")["conversationId"]


async def test_save_keeps_hidden_options_and_typed_text_after_a_conflict(page, owner, browser_errors):
    workflow = [{"type": "recall_memory", "topK": 2}, {"type": "retrieve", "topK": 7}, {"type": "answer"}]
    code = create_agent(owner, [create_base(owner)], workflow=workflow)
    stored_workflow = get_definition(owner, code)["workflow"]
    await open_route(page, f"agents/edit/{code}")
    await fill_fields(page, {"Greeting": "Welcome"})
    change_agent(owner, code, description="Changed elsewhere")
    browser_errors.expect_status(409)
    await click_by_name(page, "Save")
    await expect(page.get_by_role("alert")).to_contain_text("Someone else changed this")
    await click_by_name(page, "Save")
    await expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    expected = {"greeting": "Welcome", "description": "Changed elsewhere", "workflow": stored_workflow}
    assert expected.items() <= get_definition(owner, code).items()


async def test_version_is_previewed_before_it_is_restored(page, owner):
    code = create_agent(owner, [create_base(owner)], name="First", greeting="Old greeting")
    change_agent(owner, code, name="Second", greeting="New greeting")
    await open_route(page, f"agents/edit/{code}/versions")
    await run_row_action(get_row(page, "First"), "Preview")
    await expect(get_dialog(page)).to_contain_text("Old greeting Differs from now")
    assert get_definition(owner, code)["greeting"] == "New greeting"
    await submit_dialog(page)
    await expect(page.get_by_role("heading", name="First")).to_be_visible()
    assert get_definition(owner, code)["greeting"] == "Old greeting"


async def test_deleted_base_is_marked_and_blocks_restoring_its_version(page, owner):
    deleted_code, kept_code = create_base(owner), create_base(owner)
    code = create_agent(owner, [deleted_code, kept_code])
    get_success_json(owner.delete(f"/ai/knowledge/kb/{deleted_code}"))
    await open_route(page, f"agents/edit/{code}")
    await click_by_name(page, "Save")
    await expect(page.get_by_role("alert")).to_have_text("Clear the entries that are marked as unavailable.")
    await page.get_by_label(f"{deleted_code} (unavailable)").click()
    await click_by_name(page, "Save")
    await expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    await click_by_name(page, "Versions", "link")
    await click_by_name(page, "Preview")
    await expect(get_dialog(page)).to_contain_text("cannot be restored")
    await expect(page.get_by_role("button", name="Restore this version")).to_have_count(0)
