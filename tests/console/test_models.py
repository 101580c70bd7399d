"""The console's screens for models, provider accounts and token budgets."""

from playwright.async_api import expect

from tests.console.helpers import (
    click_by_name,
    fill_fields,
    get_dialog,
    get_row,
    open_route,
    run_row_action,
    sign_in,
    submit_dialog,
)
from tests.support.agents import create_agent
from tests.support.api import create_base, generate_name, get_success_json
from tests.support.waiting import wait_until

PRICE_LABEL = "Price of a million input tokens"


async def test_first_model_asks_for_an_account_and_is_tested_and_metered(page, owner, provider):
    await open_route(page, "models")
    await click_by_name(page, "Add a model")
    await get_dialog(page).get_by_label("Provider", exact=True).select_option("openai-compatible")
    await submit_dialog(
        page, {"Name": "Own server", "Base URL": f"{provider.url}/v1", "API key": provider.api_key}
    )
    await expect(get_dialog(page)).to_contain_text("Add a model")
    await submit_dialog(page, {"Name": "Writer", "The provider's name for the model": "scripted"})
    await expect(get_row(page, "Writer")).to_contain_text("Passed")

    await run_row_action(get_row(page, "Own server"), "Edit")
    await expect(page.get_by_label("API key")).to_have_value("")
    await submit_dialog(page, {"Name": "Renamed server"})
    await run_row_action(get_row(page, "Writer"), "Test")
    wait_until(lambda: len(provider.get_request_bodies("completions")) == 2)

    await open_route(page, "models/usage")
    await expect(get_row(page, "Writer")).to_contain_text("Administrator (admin)")
    await fill_fields(page, {"Tokens a day": "5000"})
    await click_by_name(page, "Save")
    await expect(page.get_by_text("Saved")).to_be_visible()
    assert get_success_json(owner.get("/api/models/budget"))["tokensPerDay"] == 5000


async def test_model_can_be_edited_and_its_deletion_names_what_uses_it(page, owner, provider):
    model_id = provider.register_instance(owner, name="Writer", inputPrice=2.5)
    other_account = provider.add_account(owner, name="Backup")
    create_agent(
        owner, [create_base(owner, name="Handbook", chatInstanceId=model_id)], model_id, name="Help desk"
    )
    await open_route(page, "models")
    await run_row_action(get_row(page, "Writer"), "Edit")
    await get_dialog(page).get_by_text("Limits and prices").click()
    await expect(page.get_by_label(PRICE_LABEL)).to_have_value("2.5")
    changes = {
        "Name": "Author",
        "Account": "Backup",
        "The provider's name for the model": "v2",
        PRICE_LABEL: "",
    }
    await submit_dialog(page, changes)
    path = f"/api/models/instances/{model_id}"
    expected = {"name": "Author", "accountId": other_account["id"], "model": "v2", "inputPrice": None}
    assert expected.items() <= get_success_json(owner.get(path)).items()

    for row_text, action in (("Backup", "Disable"), ("Author", "Disable"), ("Author", "Delete")):
        await run_row_action(get_row(page, row_text), action)
        await expect(get_dialog(page).get_by_role("listitem")).to_have_text(
            ["Agent Help desk", "Knowledge base Handbook"]
        )
        await submit_dialog(page)
    assert owner.get(path).status_code == 404


async def test_stopping_a_local_model_names_what_uses_it(context, admin):
    base_name = generate_name("Base")
    create_base(admin, name=base_name)
    page = await sign_in(context, admin)
    await open_route(page, "models/local")
    name = get_success_json(admin.get("/api/models/local/local-embedding"))["name"]
    await run_row_action(page.get_by_role("row").filter(has=page.get_by_text(name, exact=True)), "Stop")
    await expect(get_dialog(page)).to_contain_text(f"Knowledge base {base_name}")
    await click_by_name(get_dialog(page), "Cancel")
    assert get_success_json(admin.get("/api/models/local/local-embedding"))["state"] == "READY"


async def test_catalog_reports_a_failed_sync_and_prefills_a_model(page, owner, provider):
    provider.add_account(owner)
    templates = get_success_json(owner.get("/api/models/templates", params={"type": "CHAT"}))["items"]
    template = next(template for template in templates if template["provider"] != "local")
    await open_route(page, "models/catalog")
    await click_by_name(page, "Add a source")
    await submit_dialog(page, {"A mirror's URL, if you use one": f"{provider.url}/absent.json"})
    await run_row_action(get_row(page, "absent.json"), "Sync now")
    await expect(get_row(page, "absent.json")).to_contain_text("Failed")
    await run_row_action(get_row(page, template["model"]).first, "Use")
    await submit_dialog(page, {"Name": "From the catalog"})
    await expect(get_row(page, "From the catalog")).to_contain_text("Passed")
    await expect(get_row(page, "From the catalog")).to_contain_text(template["model"])
