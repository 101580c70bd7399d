"""The console's screens for the audit log, holds, retention, erasures and mappings, each used with one right."""

import csv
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
    sign_in,
    submit_dialog,
)
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait, upload_file
from tests.support.identities import create_embed_app, create_embed_user, create_user
from tests.support.retention import create_hold, describe_person, release_hold

SUBJECT_LABEL = "User ID in the application"


async def sign_in_with_right(context, owner, right):
    page = await sign_in(context, owner, create_user(owner, None, rights=[right]))
    await open_route(page, "compliance")
    return page


def create_customer(owner, subject="customer-7"):
    customer = create_embed_user(owner, create_embed_app(owner, name="Shop"), subject)
    get_success_json(customer.post("/api/embed/memories", json={"content": "Likes tea"}))
    return customer


async def test_audit_shows_names_filters_by_them_and_exports_the_filtered_events(context, owner):
    workspace = get_success_json(owner.post("/api/workspaces", json={"name": "Personnel"}))
    clerk = create_user(owner, "EDITOR", {"workspaceId": workspace["id"]}, name="Payroll Clerk")
    get_success_json(
        clerk.post(KB_PATH, json={"code": "hr", "name": "Staff", "workspaceId": workspace["id"]})
    )
    upload_file(clerk, "hr", "salaries.md", "Salaries are paid monthly.")
    upload_file(owner, "hr", "lunch.md", "Lunch is at noon.")
    create_customer(owner, "=1+1")
    page = await sign_in_with_right(context, owner, "AUDIT_READ")
    await expect(get_row(page, "role.assign")).to_contain_text("Workspace Personnel")
    await expect(get_row(page, "memory.create")).to_contain_text("=1+1 (Shop)")

    rows = page.locator("tbody tr")
    await fill_fields(page, {"Person": "payroll", "File": ".md"})
    await expect(rows).to_have_count(1)
    await expect(rows).to_contain_text("Payroll Clerk")
    await expect(rows).to_contain_text("File salaries.md")
    text = await download_text(page, page.get_by_role("link", name="Export as CSV"))
    assert [event["names"] for event in csv.DictReader(text.splitlines())] == [
        "base: Staff; file: salaries.md"
    ]

    await fill_fields(page, {"From": str(datetime.now(UTC).date() + timedelta(days=2))})
    await expect(page.get_by_text("Nothing matches.")).to_be_visible()
    await fill_fields(page, {"From": str(datetime.now(UTC).date() - timedelta(days=1))})
    await expect(rows).to_have_count(1)


async def test_hold_and_mapping_rights_can_each_pick_an_applications_user(context, owner):
    customer = create_customer(owner)
    page = await sign_in_with_right(context, owner, "LEGAL_HOLD")
    await click_by_name(page, "Place a hold")
    await fill_fields(get_dialog(page), {"User of": "Shop"})
    await expect(page.locator("datalist option")).to_have_attribute("value", customer.id)
    await submit_dialog(page, {SUBJECT_LABEL: customer.id, "Reason": "Dispute"})
    await expect(get_row(page, "customer-7 (Shop)")).to_contain_text("Active")
    await run_row_action(get_row(page, "Dispute"), "Release")
    await submit_dialog(page)
    await expect(get_row(page, "Dispute")).to_have_count(0)

    page = await sign_in_with_right(context, owner, "USER_MAPPING")
    await click_by_name(page, "Add a link")
    await submit_dialog(page, {"User": "Administrator", "Application": "Shop", SUBJECT_LABEL: customer.id})
    await expect(get_row(page, "Administrator (admin)")).to_contain_text("customer-7 (Shop)")


async def test_erasure_preselects_nobody_updates_by_itself_and_gives_a_receipt(context, owner):
    customer = create_customer(owner)
    hold_id = create_hold(owner, person=describe_person(customer))
    page = await sign_in_with_right(context, owner, "ERASURE")
    await click_by_name(page, "Erase a person")
    dialog = get_dialog(page)
    await expect(dialog.get_by_role("combobox", name="User", exact=True)).to_have_value("")
    await fill_fields(dialog, {"I have checked who this is": True})
    await click_by_name(dialog, "Erase")
    await expect(dialog.get_by_role("alert")).to_have_text("Fill in this field.")
    await fill_fields(dialog, {"User of": "Shop", SUBJECT_LABEL: "costumer-7"})
    await expect(dialog).to_contain_text("Check its spelling")
    await expect(dialog.get_by_role("checkbox")).not_to_be_checked()
    await submit_dialog(page, {SUBJECT_LABEL: customer.id, "I have checked who this is": True})

    row = get_row(page, "customer-7 (Shop)")
    await expect(row).to_contain_text("Held")
    release_hold(owner, hold_id)
    await expect(row).to_contain_text("Completed")
    await run_row_action(row, "Receipt")
    await expect(get_dialog(page)).to_contain_text("customer-7 (Shop)")
    receipt = await download_text(page, page.get_by_role("button", name="Download the receipt"))
    (erasure,) = get_success_json(owner.get("/api/erasures"))["items"]
    for expected in ("Person: customer-7 (Shop)", "Status: Completed", erasure["completedAt"], "Memories"):
        assert expected in receipt


async def test_retention_policy_is_previewed_before_it_is_saved_and_shows_on_its_base(stack, page, owner):
    base_code = create_base(owner)
    file = upload_and_wait(owner, base_code, "old.md", "An old note.")
    backdate_sql = "UPDATE file_revision SET created_at = now() - interval '40 days' WHERE file_id = %s"
    stack.run_sql("knowledge", backdate_sql, [file["id"]])
    await open_route(page, "compliance/retention")
    await click_by_name(page, "Add a policy")
    policy = {"Applies to": "Knowledge base", "Knowledge base": base_code, "Destroy after (days)": "30"}
    await fill_fields(get_dialog(page), policy)
    await click_by_name(page, "Review")
    await expect(get_dialog(page).get_by_role("listitem")).to_have_text("Files: 1old.md")
    await click_by_name(get_dialog(page), "Cancel")
    assert get_success_json(owner.get("/api/retention-policies"))["items"] == []

    await fill_fields(get_dialog(page), {"Destroy after (days)": "60"})
    await click_by_name(page, "Review")
    await expect(get_dialog(page)).to_contain_text("No existing data will be destroyed.")
    await submit_dialog(page)
    await expect(get_row(page, base_code)).to_contain_text("Active")
    await open_route(page, f"bases/{base_code}")
    await expect(page.get_by_role("status").filter(has_text="Retention")).to_contain_text("60 days")
