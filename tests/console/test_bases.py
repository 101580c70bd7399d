"""The first run, and a knowledge base's settings, synonyms, retrieval test, evaluation and connectors."""

from playwright.async_api import expect

from tests.console.accessibility import assert_accessible
from tests.console.helpers import (
    ask_question,
    choose_files,
    click_by_name,
    close_dialog,
    fill_fields,
    get_dialog,
    get_row,
    get_section,
    open_route,
    run_row_action,
    sign_in,
    submit_dialog,
)
from tests.console.samples import LEAVE_POLICY, LEAVE_QUESTION, create_leave_base
from tests.support.api import KB_PATH, change_settings, create_base, generate_name, get_success_json
from tests.support.identities import create_user


async def test_first_run_leads_to_first_answer_and_offers_chat_model(page, owner, provider):
    await expect(page.get_by_role("heading", level=1)).to_have_text("Get started")
    model_id = provider.register_instance(owner, name="Writer")
    await click_by_name(page, "New base")
    await submit_dialog(page, {"Name": "People Team"})
    await choose_files(page, "Add files", {"leave.txt": LEAVE_POLICY.encode()})
    await expect(page.get_by_role("link", name="Ask this base")).to_be_visible()
    await assert_accessible(page, "start")
    await click_by_name(page, "Ask this base", "link")
    await expect(await ask_question(page, LEAVE_QUESTION)).to_contain_text("twenty-five days")

    await page.go_back()
    await fill_fields(page, {"Chat model": "Writer"})
    await click_by_name(page, "Use this model")
    await expect(get_section(page, "4. Add a chat model (optional)")).to_contain_text("Done")
    assert get_success_json(owner.get(f"{KB_PATH}/people-team"))["chatInstanceId"] == model_id
    await open_route(page, "bases")
    await assert_accessible(page, "bases")


async def test_base_can_be_created_and_deleted_by_keyboard(page, owner):
    async def tab_to(name, role="button"):
        control = page.get_by_role(role, name=name, exact=True).last
        for _ in range(60):
            if await control.evaluate("(control) => control === document.activeElement"):
                return
            await page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {name!r}.")

    await tab_to("Knowledge bases", "link")
    await page.keyboard.press("Enter")
    await tab_to("New base")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("textbox", name="Name")).to_be_focused()
    await page.keyboard.type("Notes")
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("button", name="New base")).to_be_focused()
    await expect(page.get_by_role("button", name="New base")).to_be_enabled()
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("textbox", name="Name")).to_have_value("Notes")
    await page.keyboard.press("Enter")
    await tab_to("Settings", "link")
    await page.keyboard.press("Enter")
    await tab_to("Delete base")
    await page.keyboard.press("Enter")
    await expect(get_dialog(page)).to_contain_text("“Notes” and all its files are destroyed")
    await tab_to("Delete base")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("There is no base yet")).to_be_visible()
    assert get_success_json(owner.get(KB_PATH))["items"] == []


async def test_settings_conflict_shows_both_versions_and_keeps_other_changes(page, owner, browser_errors):
    base_code = create_base(owner)
    await open_route(page, f"bases/{base_code}/settings")
    await fill_fields(page, {"Description": "Mine", "Most hits": "500"})
    await click_by_name(page, "Save")
    await expect(page.get_by_role("alert")).to_have_text("Enter 100 or less.")
    await fill_fields(page, {"Most hits": "7"})
    change_settings(owner, base_code, description="Theirs", hitLogDays=5)
    browser_errors.expect_status(409)
    await click_by_name(page, "Save")
    await expect(page.locator(".saved-value").first).to_contain_text("Theirs")
    await expect(page.get_by_role("textbox", name="Description")).to_have_value("Mine")
    await click_by_name(page, "Save")
    await expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    settings = get_success_json(owner.get(f"{KB_PATH}/{base_code}/settings-context"))["settings"]
    assert (settings["description"], settings["topK"], settings["hitLogDays"]) == ("Mine", 7, 5)
    await assert_accessible(page, "settings")


async def test_synonyms_affect_retrieval_test_and_evaluation_scores_answers(page, owner):
    base_code, _ = create_leave_base(owner)
    await open_route(page, f"bases/{base_code}/synonyms")
    await fill_fields(page, {"Synonym groups": "PTO"})
    await click_by_name(page, "Save")
    await expect(page.get_by_role("alert")).to_contain_text("needs a second term")
    await fill_fields(page, {"Synonym groups": "PTO，annual leave"})
    await click_by_name(page, "Save")
    await expect(page.get_by_role("textbox")).to_have_value("PTO, annual leave")
    await assert_accessible(page, "synonyms")

    await click_by_name(page, "Retrieval test", "link")
    await fill_fields(page, {"Question": "PTO", "Mode": "Keyword", "Minimum relevance": "0"})
    await click_by_name(page, "Search")
    await expect(page.get_by_role("article").locator("mark")).to_have_text(LEAVE_POLICY)
    await expect(page.get_by_role("article")).to_contain_text("Keyword #1")
    await assert_accessible(page, "retrieval test")

    await click_by_name(page, "Evaluation", "link")
    csv = f"question,answers\n{LEAVE_QUESTION},25;Twenty five\n{LEAVE_QUESTION},thirty\nWho won the World Cup?,\n"
    await fill_fields(page, {"Questions (CSV)": csv})
    await click_by_name(page, "Run")
    run = get_row(page, "3 of 3 asked")
    await expect(run.locator(".number")).to_have_text(["50%", "33%", "100%"])
    await page.reload()
    await assert_accessible(page, "evaluation")
    await run_row_action(run, "Details")
    await run_row_action(get_row(get_dialog(page), "Wrong"), "Answer")
    await expect(get_dialog(page)).to_contain_text("twenty-five days")


async def test_connector_can_be_tested_added_run_and_scheduled(page, owner, stack):
    base_code, directory = create_base(owner), stack.source_directory / generate_name()
    directory.mkdir(parents=True)
    (directory / "leave.txt").write_text(LEAVE_POLICY)
    (directory / "broken.pdf").write_text("This is not a PDF.")
    await open_route(page, f"bases/{base_code}/connectors")
    await click_by_name(page, "Add a connector")
    fields = {"Name": "Share", "Type": "Directory on the server", "Schedule": "Only on request"}
    await fill_fields(page, fields | {"Path": f"{directory}-missing"})
    await click_by_name(page, "Test connection")
    await expect(page.get_by_role("alert")).to_be_visible()
    await fill_fields(page, {"Path": str(directory)})
    await click_by_name(page, "Test connection")
    await expect(get_dialog(page).get_by_role("status")).to_contain_text("leave.txt")
    await assert_accessible(page, "connector form")
    await submit_dialog(page)

    await click_by_name(page, "Run now")
    await run_row_action(get_row(page, "Succeeded"), "1 error")
    await expect(get_row(get_dialog(page), "broken.pdf")).to_contain_text("does not match its extension")
    await close_dialog(page)
    await run_row_action(page.locator(".page-header"), "Edit")
    await submit_dialog(page, {"Schedule": "Every 6 hours"})
    await click_by_name(page, "Connectors", "link")
    await expect(get_row(page, "Share")).to_contain_text("Every 6 hours")
    await assert_accessible(page, "connectors")


async def test_connector_deletes_many_files_only_after_confirmation(page, owner, stack):
    base_code, directory = create_base(owner), stack.source_directory / generate_name()
    directory.mkdir(parents=True)
    paths = [directory / f"{number}.txt" for number in range(6)]
    for path in paths:
        path.write_text(f"Note {path.stem}.")
    connector = {
        "name": "Share",
        "type": "directory",
        "config": {"path": str(directory)},
        "intervalSeconds": None,
    }
    connector_id = get_success_json(owner.post(f"{KB_PATH}/{base_code}/connectors", json=connector))["id"]
    await open_route(page, f"bases/{base_code}/connectors/{connector_id}")
    await click_by_name(page, "Run now")
    await expect(get_row(page, "Succeeded")).to_have_count(1)
    for path in paths[1:]:
        path.unlink()
    await click_by_name(page, "Run now")
    await click_by_name(page, "Delete 5 files")
    await expect(page.get_by_role("alertdialog")).to_contain_text("5 files can no longer be found")
    counts_path = f"{KB_PATH}/{base_code}/file-counts"
    assert get_success_json(owner.get(counts_path))["files"] == 6
    await submit_dialog(page)
    await expect(get_row(page, "Succeeded")).to_have_count(2)
    assert get_success_json(owner.get(counts_path))["files"] == 1


async def test_connector_shows_permission_status_and_links_identity(admin, context, provider):
    base_code = create_base(admin, accessMode="FILE_GRANTS")
    # The connector never runs, so nothing connects to its host.
    connector = {
        "name": "Share",
        "type": "smb",
        "config": {"host": "127.0.0.1", "port": int(provider.url.rpartition(":")[2]), "share": "company"},
        "credentials": {"username": "reader", "password": "secret"},
        "intervalSeconds": None,
    }
    connector_id = get_success_json(admin.post(f"{KB_PATH}/{base_code}/connectors", json=connector))["id"]
    identities_path = f"{KB_PATH}/{base_code}/connectors/{connector_id}/identities"
    get_success_json(admin.patch(identities_path, json={"links": [{"sourceId": "S-1-5-21-1104"}]}))
    page = await sign_in(context, admin)
    await open_route(page, f"bases/{base_code}/connectors/{connector_id}")
    await expect(page.get_by_text("Nobody can read a file whose permissions have expired")).to_be_visible()
    await expect(get_row(page, "S-1-5-21-1104")).to_contain_text("Unmapped")
    await assert_accessible(page, "connector")
    user = create_user(admin)
    await run_row_action(get_row(page, "S-1-5-21-1104"), "Link")
    await submit_dialog(page, {"User": user.username})
    await expect(get_row(page, "S-1-5-21-1104")).to_contain_text(user.username)
    assert get_success_json(admin.get(identities_path))["items"][0]["subject"] == user.id
