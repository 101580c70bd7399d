"""The file list and a file's page: uploads, bulk actions, revisions, warnings and tables."""

import asyncio
import hashlib
import random

from playwright.async_api import expect

from tests.console.accessibility import assert_accessible
from tests.console.helpers import (
    choose_files,
    click_by_name,
    close_dialog,
    fill_fields,
    get_dialog,
    get_row,
    get_section,
    open_route,
    run_row_action,
    set_preferences,
    submit_dialog,
)
from tests.console.samples import LEAVE_POLICY, LEAVE_QUESTION, create_leave_base
from tests.knowledge.parsers.test_sheet_fidelity import build_chart_workbook
from tests.support.api import (
    KB_PATH,
    create_base,
    get_success_json,
    search_base,
    upload_and_wait,
    upload_file,
)
from tests.support.documents import build_archive, build_pdf


def list_files(owner, base_code, **filters):
    return get_success_json(owner.get(f"{KB_PATH}/{base_code}/files", params=filters))["items"]


async def select_folder(page, name):
    await page.get_by_role("navigation", name="Folders").get_by_role("button", name=name).click()


async def test_large_upload_continues_on_other_tab_and_resumes_after_failure(page, owner, browser_errors):
    base_code, _ = create_leave_base(owner, name="People")
    # The entry that is not imported makes the archive three parts long without slowing the import.
    archive = build_archive(
        {"note.txt": b"Lunch is at noon.", ".padding": random.Random(1).randbytes(9 * 2**20)}
    )
    part_numbers = []

    async def fail_second_part_once(route):
        part_numbers.append(int(route.request.url.rpartition("/")[2]))
        if part_numbers == [1, 2]:
            await click_by_name(page, "Synonyms", "link")
            await route.fulfill(status=503)
        else:
            await route.continue_()

    await page.route("**/parts/*", fail_second_part_once)
    browser_errors.expect_status(503)
    await open_route(page, f"bases/{base_code}/files?folder=HR")
    await expect(page.get_by_text("They go to “People / HR”")).to_be_visible()
    await choose_files(page, "Add files", {"notes.zip": archive})
    uploads = get_section(page, "Uploads")
    await expect(uploads).to_contain_text("To People / HR")
    await click_by_name(uploads, "Retry all")
    await expect(uploads).to_contain_text("Uploaded 1 file")
    await expect(get_section(page, "Synonyms")).to_be_visible()
    assert part_numbers == [1, 2, 2, 3]
    note = next(file for file in list_files(owner, base_code) if file["name"] == "HR/notes.zip/note.txt")
    assert note["sha256"] == hashlib.sha256(b"Lunch is at noon.").hexdigest()


async def test_files_can_be_picked_dropped_and_pasted_and_refusals_survive_reload(
    page, owner, browser_errors, tmp_path
):
    base_code = create_base(owner)
    (directory := tmp_path / "HR" / "2027").mkdir(parents=True)
    (directory / "leave.txt").write_text(LEAVE_POLICY)
    (directory / ".DS_Store").write_text("ignored")
    await open_route(page, f"bases/{base_code}")
    await choose_files(page, "Add a folder", directory.parent)
    await expect(get_section(page, "Uploads")).to_contain_text("left out: 1")
    data_transfer = await page.evaluate_handle(
        "() => { const data = new DataTransfer(); data.items.add(new File(['Lunch is at noon.'], 'lunch.txt'));"
        " return data; }"
    )
    await page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": data_transfer})
    await click_by_name(page, "Paste text")
    await submit_dialog(page, {"Name": "note.md", "Text": "Ask for leave a week ahead."})
    browser_errors.expect_status(422)
    await choose_files(
        page, "Add files", {"locked.pdf": build_pdf([LEAVE_POLICY], encrypt="sesame"), "a.exe": b"MZ"}
    )
    await expect(get_section(page, "Uploads")).to_contain_text("Uploaded")
    await expect(page.get_by_role("button", name="Retry all")).to_have_count(0)
    await expect(get_row(page, "locked.pdf")).to_contain_text("The file is locked.")
    await assert_accessible(page, "files")

    await page.reload()
    await expect(get_row(get_section(page, "Refused uploads"), "a.exe")).to_contain_text("not supported")
    await run_row_action(get_row(page, "locked.pdf"), "Enter password")
    await submit_dialog(page, {"The file's password": "sesame"})
    await expect(get_row(page, "locked.pdf")).to_contain_text("Ready")
    await expect(page.locator("tbody a")).to_have_text(
        ["HR/2027/leave.txt", "locked.pdf", "lunch.txt", "note.md"]
    )


async def test_bulk_action_names_its_files_and_second_click_changes_nothing(page, owner):
    base_code = create_base(owner)
    for name in ("HR/a.txt", "HR/b.txt", "HR/c.txt", "other.txt"):
        upload_file(owner, base_code, name, LEAVE_POLICY)
    await open_route(page, f"bases/{base_code}/files?folder=HR")
    await page.get_by_role("checkbox", name="HR/b.txt").check()
    box = await page.get_by_role("button", name="Disable", exact=True).bounding_box()
    for _ in range(2):
        await page.mouse.click(box["x"] + 10, box["y"] + 10)
        await page.wait_for_timeout(350)
    await expect(page.get_by_role("alertdialog", name="Disable 1 file").get_by_role("listitem")).to_have_text(
        ["HR/b.txt"]
    )
    await submit_dialog(page)
    assert [file["name"] for file in list_files(owner, base_code) if not file["enabled"]] == ["HR/b.txt"]

    await click_by_name(page, "Actions for the folder HR")
    await click_by_name(page, "Delete", "menuitem")
    await expect(page.get_by_role("alertdialog", name="Delete 3 files")).to_contain_text("the folder “HR”")
    await submit_dialog(page)
    assert [file["name"] for file in list_files(owner, base_code)] == ["other.txt"]

    await select_folder(page, "All files")
    await fill_fields(page, {"Status": "Deleted"})
    await select_folder(page, "HR")
    await expect(get_row(page, "HR/a.txt")).to_contain_text("to be purged")
    await click_by_name(page, "Actions for the folder HR")
    await click_by_name(page, "Restore", "menuitem")
    await submit_dialog(page)
    assert len(list_files(owner, base_code)) == 4


async def test_back_keeps_folder_and_page(page, owner):
    base_code = create_base(owner)
    files = [("file", (f"HR/{number:02}.txt", b"Lunch is at noon.")) for number in range(52)]
    get_success_json(owner.post(f"{KB_PATH}/{base_code}/file-batches", files=files))
    await open_route(page, f"bases/{base_code}")
    await select_folder(page, "HR")
    await expect(page.get_by_role("button", name="Actions for the folder HR")).to_be_visible()
    await expect(page.locator("[aria-busy=true]")).to_have_count(0)
    await click_by_name(page, "Next")
    await click_by_name(page, "HR/51.txt", "link")
    await expect(page.get_by_role("heading", level=1)).to_have_text("51.txt")
    await page.go_back()
    await expect(page.locator("tbody a")).to_have_text(["HR/50.txt", "HR/51.txt"])
    await expect(page.get_by_role("button", name="HR 52")).to_have_attribute("aria-current", "true")


async def test_failed_replacement_shows_that_old_revision_answers(page, owner, browser_errors):
    base_code = create_base(owner)
    file = upload_and_wait(owner, base_code, "HR/leave.pdf", build_pdf([LEAVE_POLICY]))
    await open_route(page, f"bases/{base_code}/file/{file['id']}")
    await choose_files(page, "Replace", {"new.pdf": build_pdf([LEAVE_POLICY], encrypt="sesame")})
    await expect(page.get_by_text("The previous revision still answers.")).to_be_visible()
    browser_errors.expect_status(422)
    await choose_files(page, "Replace", {"empty.pdf": b""})
    await expect(get_section(page, "Warnings")).to_contain_text("The last upload was refused")
    await expect(page.get_by_role("article")).to_contain_text(LEAVE_POLICY)
    await assert_accessible(page, "file")
    await open_route(page, f"bases/{base_code}")
    row = get_row(page.get_by_role("table", name="Files"), "HR/leave.pdf")
    await expect(row).to_contain_text("The previous revision still answers.")
    await expect(row).to_contain_text("Update failed")


async def test_edited_text_survives_tab_switch_and_conflict_and_can_be_rolled_back(
    page, owner, browser_errors
):
    base_code, file = create_leave_base(owner)
    await open_route(page, f"bases/{base_code}/file/{file['id']}/text")
    edited_text = LEAVE_POLICY.replace("twenty-five", "thirty")
    await fill_fields(page, {"Text": edited_text})
    await click_by_name(page, "Revisions", "link")
    upload_and_wait(owner, base_code, file["name"], "Their version of the policy.")
    await click_by_name(page, "Text", "link")
    browser_errors.expect_status(409)
    await click_by_name(page, "Save as a new revision")
    await expect(page.locator(".saved-value")).to_contain_text("Their version")
    await expect(page.get_by_role("textbox")).to_have_value(edited_text)
    await assert_accessible(page, "file text")
    await click_by_name(page, "Save as a new revision")
    await expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    await click_by_name(page, "Revisions", "link")
    await expect(get_row(page, "Edit")).to_contain_text("Live")
    await assert_accessible(page, "file revisions")
    assert "thirty" in search_base(owner, base_code, LEAVE_QUESTION)["hits"][0]["text"]

    first_revision = get_row(page, "Upload").last
    await run_row_action(first_revision, "Compare")
    await expect(page.locator("del")).to_contain_text("twenty-five")
    await expect(page.locator("ins")).to_contain_text("thirty")
    await close_dialog(page)
    await run_row_action(first_revision, "Roll back to this")
    await submit_dialog(page)
    await expect(get_row(page, "Rollback")).to_contain_text("Live")
    assert "twenty-five" in search_base(owner, base_code, LEAVE_QUESTION)["hits"][0]["text"]


async def test_tables_can_be_queried_and_stale_form_does_not_undo_move(page, owner, browser_errors):
    base_code = create_base(owner)
    file = upload_and_wait(owner, base_code, "sales.csv", "city,amount\nOslo,12\nRome,30\nLima,8\n")
    await open_route(page, f"bases/{base_code}/file/{file['id']}/tables")
    await expect(page.get_by_text("3 rows")).to_be_visible()
    await click_by_name(page, "Run")
    await expect(get_row(page, "Rome")).to_contain_text("30")
    await assert_accessible(page, "file tables")

    file_path = f"{KB_PATH}/{base_code}/files/{file['id']}"
    await run_row_action(page.locator(".page-header"), "Name and metadata")
    await fill_fields(page, {"Metadata (JSON)": '{"year": 2027}'})
    get_success_json(owner.patch(file_path, json={"name": "Sales/sales.csv"}))
    browser_errors.expect_status(409)
    await click_by_name(page, "Save")
    await expect(get_dialog(page).get_by_role("alert")).to_contain_text("Someone else changed this")
    await submit_dialog(page)
    file = get_success_json(owner.get(file_path))
    assert (file["name"], file["metadata"]) == ("Sales/sales.csv", {"year": 2027})


async def test_older_upload_never_overwrites_newer_upload_of_same_name(page, owner, browser_errors):
    base_code, held_routes = create_base(owner), asyncio.Queue()
    await open_route(page, f"bases/{base_code}")
    await page.route(f"**/{base_code}/files", held_routes.put)
    browser_errors.expect_status(503)
    uploads = get_section(page, "Uploads")
    # `a.txt` fails before its replacement is added, and `b.txt` after it.
    await choose_files(page, "Add files", dict.fromkeys(("a.txt", "other.txt"), b"Old text."))
    for _ in range(2):
        await (await held_routes.get()).fulfill(status=503)
    await choose_files(page, "Add files", {"b.txt": b"Old text."})
    old_route = await held_routes.get()
    await page.route(f"**/{base_code}/files", lambda route: route.continue_())
    await choose_files(page, "Add files", dict.fromkeys(("a.txt", "b.txt"), b"New text."))
    await expect(uploads).to_contain_text("Uploading: 1 of")
    assert [file["name"] for file in list_files(owner, base_code)] == ["a.txt"]
    await old_route.fulfill(status=503)
    await expect(uploads).to_contain_text("Uploaded 2 files")
    await click_by_name(uploads, "Retry all")
    await expect(uploads).to_contain_text("Uploaded 3 files")
    new_digest = hashlib.sha256(b"New text.").hexdigest()
    new_names = [file["name"] for file in list_files(owner, base_code) if file["sha256"] == new_digest]
    assert new_names == ["a.txt", "b.txt"]


async def test_segment_draft_conflicts_with_replaced_file_and_is_saved_after_review(
    page, owner, browser_errors
):
    base_code, file = create_leave_base(owner)
    await open_route(page, f"bases/{base_code}/file/{file['id']}")
    await click_by_name(page, "Edit")
    await fill_fields(get_dialog(page), {"Text": "Leave is thirty days."})
    await close_dialog(page)
    replacement = upload_and_wait(owner, base_code, file["name"], "Lunch is at noon.")
    await page.reload()
    await click_by_name(page, "Edit")
    browser_errors.expect_status(409)
    await click_by_name(get_dialog(page), "Save")
    await expect(page.locator(".saved-value")).to_contain_text("Lunch is at noon.")
    await expect(page.get_by_role("textbox")).to_have_value("Leave is thirty days.")
    assert list_files(owner, base_code)[0]["revision"] == replacement["revision"]
    await submit_dialog(page)
    await expect(page.get_by_role("article")).to_contain_text("Leave is thirty days.")
    await click_by_name(page.get_by_role("article"), "Disable")
    await expect(page.get_by_role("article")).to_contain_text("Disabled")
    assert search_base(owner, base_code, LEAVE_QUESTION)["hits"] == []


async def test_warnings_and_errors_are_shown_in_both_languages(page, owner, browser_errors):
    base_code = create_base(owner)
    file = upload_and_wait(owner, base_code, "costs.xlsx", build_chart_workbook("hidden"))
    upload_file(owner, base_code, "notes.zip", build_archive({"a.txt": b"Lunch.", "b.txt": b"Dinner."}))
    await open_route(page, f"bases/{base_code}/file/{file['id']}")
    await expect(get_section(page, "Warnings")).to_contain_text("The values of a chart could not be read.")
    await set_preferences(page, language="zh")
    await expect(get_section(page, "警告")).to_contain_text("无法读取图表中的数值。")

    await open_route(page, f"bases/{base_code}")
    browser_errors.expect_status(422)
    await choose_files(page, "添加文件", {"notes.zip": build_archive({"a.txt": b"Lunch."}), "a.exe": b"MZ"})
    await expect(page.locator(".upload-panel .error-text > p")).to_have_text(
        ["压缩包中已不存在的文件已被删除，可以恢复。", "不支持此文件类型。"]
    )


async def test_file_page_offers_no_content_that_its_source_withholds(page, owner, stack):
    base_code, file = create_leave_base(owner, accessMode="FILE_GRANTS")
    stack.run_sql("knowledge", "UPDATE file SET has_source_permissions = true WHERE id = %s", [file["id"]])
    await open_route(page, f"bases/{base_code}/file/{file['id']}")
    await expect(page.get_by_text("do not let you read its content")).to_be_visible()
    await expect(page.locator(".tabs a")).to_have_text(["Grants"])
    await expect(page.get_by_role("link", name="Download the original")).to_have_count(0)
