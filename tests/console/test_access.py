"""Grants, the access check, and searches that are empty for lack of a grant."""

from playwright.async_api import expect

from tests.console.accessibility import assert_accessible
from tests.console.helpers import (
    ask_question,
    click_by_name,
    fill_fields,
    get_dialog,
    get_row,
    get_section,
    open_route,
    run_row_action,
    submit_dialog,
)
from tests.console.samples import LEAVE_POLICY, LEAVE_QUESTION, create_leave_base
from tests.support.agents import create_agent
from tests.support.api import KB_PATH, get_success_json, search_base, upload_and_wait
from tests.support.identities import create_grant, create_user
from tests.support.waiting import wait_until


async def test_grant_takes_picked_or_empty_folder_and_revocation_names_folder(page, owner):
    (base_code, file), viewer = create_leave_base(owner, accessMode="FILE_GRANTS"), create_user(owner)
    await open_route(page, f"bases/{base_code}/access")
    await click_by_name(page, "Grant")
    await click_by_name(get_dialog(page), "Grant")
    await expect(get_dialog(page).get_by_role("alert")).to_have_text("Fill in this field.")
    await fill_fields(get_dialog(page), {"User": viewer.username})
    await click_by_name(get_dialog(page), "HR 1")
    await assert_accessible(page, "grant")
    await submit_dialog(page)
    await expect(get_row(page, viewer.username)).to_contain_text("Folder HR/")
    assert search_base(viewer, base_code, LEAVE_QUESTION)["hits"]
    await click_by_name(page, "Grant")
    await submit_dialog(page, {"User": "Administrator"})
    await expect(get_row(page, "Administrator")).to_contain_text("The whole base")

    await open_route(page, f"bases/{base_code}/file/{file['id']}/grants")
    await run_row_action(get_row(page, viewer.username), "Revoke")
    await expect(get_dialog(page)).to_contain_text("This grant covers the whole folder “HR/”")
    await submit_dialog(page)
    assert not search_base(viewer, base_code, LEAVE_QUESTION)["hits"]
    await fill_fields(page, {"User": viewer.username})
    await click_by_name(page, "Check")
    await expect(page.get_by_text("No grant covers the file.")).to_be_visible()
    await assert_accessible(page, "file grants")


async def test_access_check_omits_disabled_files_and_needs_role_or_agent(page, owner):
    (base_code, _), guest = create_leave_base(owner, accessMode="FILE_GRANTS"), create_user(owner, role=None)
    disabled_file = upload_and_wait(owner, base_code, "HR/old.txt", LEAVE_POLICY)
    get_success_json(
        owner.patch(f"{KB_PATH}/{base_code}/files/{disabled_file['id']}", json={"enabled": False})
    )
    create_grant(owner, base_code, guest, folder="HR")
    await open_route(page, f"bases/{base_code}/access")
    check = get_section(page, "What can a person retrieve?")
    await fill_fields(check, {"User": guest.username})
    await click_by_name(check, "Check")
    await expect(check).to_contain_text("can call no agent")
    await expect(check.get_by_role("link")).to_have_count(0)

    create_agent(owner, [base_code], callers=[{"domain": "platform", "subject": guest.id}])
    await click_by_name(check, "Check")
    await expect(check).to_contain_text("only through: Helper")
    await expect(check.get_by_role("link")).to_have_text(["HR/leave.txt"])
    await expect(get_row(check, "HR/leave.txt")).to_contain_text(f"{guest.username} → Folder HR/")
    await assert_accessible(page, "access")


async def test_search_without_grant_says_so_and_is_no_gap(page, owner):
    base_code, _ = create_leave_base(owner, accessMode="FILE_GRANTS")
    await open_route(page, f"ask/base/{base_code}")
    await expect(await ask_question(page, LEAVE_QUESTION)).to_contain_text("No file here is granted to you")
    await open_route(page, f"bases/{base_code}/retrieval")
    await fill_fields(page, {"Question": LEAVE_QUESTION})
    await click_by_name(page, "Search")
    await expect(page.get_by_text("No file here is granted to you")).to_be_visible()

    create_grant(owner, base_code, owner, folder="/")
    result = search_base(owner, base_code, "Who won the World Cup?", minRelevance=1)
    assert (result["outcome"], result["noGrant"]) == ("NO_EVIDENCE", False)
    summary_path = f"{KB_PATH}/{base_code}/hits/summary"
    wait_until(lambda: get_success_json(owner.get(summary_path))["total"]["noEvidence"])
    await open_route(page, f"bases/{base_code}/hits")
    await expect(page.locator(".statistics")).to_contain_text("No evidence1No grant1")
    await expect(get_section(page, "Unanswered questions").locator("tbody tr")).to_have_count(1)
    await expect(get_row(page, "World Cup")).to_be_visible()
    await assert_accessible(page, "hit analysis")
