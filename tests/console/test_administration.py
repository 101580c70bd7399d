"""The console's screens for users, roles, keys, applications, SCIM, webhooks and tenants."""

import re

from playwright.async_api import expect

from tests.console.helpers import (
    click_by_name,
    close_dialog,
    fill_fields,
    get_dialog,
    get_row,
    open_route,
    read_secrets,
    run_row_action,
    sign_in,
    submit_dialog,
)
from tests.support.api import generate_name, get_success_json
from tests.support.identities import (
    create_api_key,
    create_client,
    create_project,
    create_user,
    create_workspace,
)


def list_roles(client):
    return [binding["role"] for binding in get_success_json(client.get("/api/me"))["roles"]]


async def test_user_gets_role_through_group_and_loses_it_after_confirmation(page, owner):
    await open_route(page, "admin/users")
    await click_by_name(page, "Add a user")
    await submit_dialog(page, {"Username": "clerk"})
    await run_row_action(get_row(page, "clerk"), "Keys")
    await click_by_name(page, "Add a key")
    await submit_dialog(page, {"Name": "Laptop"})
    clerk = create_client(owner.base_url, (await read_secrets(page))["API key"])

    await open_route(page, "admin/scopes")
    await click_by_name(page, "Add a workspace")
    await submit_dialog(page, {"Name": "Sales"})
    await click_by_name(page, "Add a project")
    await submit_dialog(page, {"Name": "Export"})
    await open_route(page, "admin/groups")
    await click_by_name(page, "Add a group")
    await submit_dialog(page, {"Name": "Office"})
    await run_row_action(get_row(page, "Office"), "Members")
    await click_by_name(page, "Add a member")
    await submit_dialog(page, {"User": "clerk"})
    await close_dialog(page)
    await run_row_action(get_row(page, "Office"), "Give a role")
    await submit_dialog(page, {"Role": "Editor", "Scope": "Sales › Export"})
    assert list_roles(clerk) == ["EDITOR"]

    await open_route(page, "admin/roles")
    await expect(get_row(page, "Administrator").get_by_role("button")).to_have_count(0)
    await run_row_action(get_row(page, "Group Office"), "Revoke")
    await expect(get_dialog(page)).to_contain_text("Group Office loses the role Editor on Sales › Export")
    assert list_roles(clerk) == ["EDITOR"]
    await submit_dialog(page)
    assert list_roles(clerk) == []


async def test_role_can_be_given_with_keyboard_alone(page, owner):
    clerk = create_user(owner, None)
    await open_route(page, "admin/users")
    await page.get_by_role("searchbox").focus()
    await page.keyboard.type(clerk.username)
    await expect(page.locator("tbody tr")).to_have_count(1)
    menu_button = get_row(page, clerk.username).get_by_role("button")
    for key in ("Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("menuitem", name="Edit")).to_be_focused()
    for key in ("ArrowDown", "Enter"):
        await page.keyboard.press(key)
    await expect(get_dialog(page).get_by_label("Give to")).to_be_focused()
    for key in ("Tab", "Tab", "ArrowDown", "Tab", "Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.locator(".modal")).to_have_count(0)
    assert list_roles(clerk) == ["EDITOR"]
    await expect(menu_button).to_be_focused()


async def test_project_member_creates_limited_key_and_changes_password(context, owner, browser_errors):
    project = create_project(owner)
    page = await sign_in(context, owner, create_user(owner, "EDITOR", project))
    await open_route(page, "account")
    await click_by_name(page, "Add a key")
    options = get_dialog(page).get_by_label("Limit to").get_by_role("option")
    await expect(options).to_have_text(["All that the user may do", "Viewer", "Editor"])
    await submit_dialog(page, {"Name": "Reader", "Limit to": "Viewer"})
    key_client = create_client(owner.base_url, (await read_secrets(page))["API key"])
    assert get_success_json(key_client.get("/api/me"))["roles"] == [{"role": "VIEWER", **project}]

    browser_errors.expect_status(403)
    await click_by_name(page, "Set password")
    await fill_fields(get_dialog(page), {"Current password": "wrong", "New password": "a new long password"})
    await click_by_name(get_dialog(page), "Save")
    await expect(page.get_by_role("alert")).to_have_text("This is not your current password.")


async def test_workspace_member_limits_key_to_workspace_or_one_of_its_projects(context, owner):
    workspace = create_workspace(owner)
    project = create_project(owner, workspace)
    page = await sign_in(context, owner, create_user(owner, "EDITOR", workspace))
    await open_route(page, "account")
    for option_index, scope in enumerate((workspace | {"projectId": None}, project)):
        await click_by_name(page, "Add a key")
        await fill_fields(get_dialog(page), {"Name": "Writer", "Limit to": "Editor"})
        scope_field = get_dialog(page).get_by_label("Scope")
        await expect(scope_field.get_by_role("option")).to_have_count(2)
        await scope_field.select_option(index=option_index)
        await submit_dialog(page)
        key_client = create_client(owner.base_url, (await read_secrets(page))["API key"])
        assert get_success_json(key_client.get("/api/me"))["roles"] == [{"role": "EDITOR", **scope}]


async def test_identity_manager_is_offered_only_the_users_that_they_may_change(context, owner):
    roleless_user = create_user(owner, None)
    page = await sign_in(context, owner, create_user(owner, None, rights=["IDENTITY_MANAGE"]))
    await open_route(page, "admin")
    await expect(page.locator(".tabs a")).to_have_text(
        ["Users", "Groups", "Applications", "Single sign-on and SCIM"]
    )
    await expect(get_row(page, roleless_user.username).get_by_role("button")).to_have_count(1)
    await expect(get_row(page, "Administrator").get_by_role("button")).to_have_count(0)


async def test_key_revocation_previews_a_leak_or_keeps_derived_keys(page, owner):
    new_user = create_user(create_api_key(owner, name="Stolen"))
    old_key = create_api_key(owner, name="Rotated")
    derived_key = create_api_key(old_key)
    await open_route(page, "account")
    await run_row_action(get_row(page, "Rotated"), "Revoke")
    await submit_dialog(page, {"Has the key leaked?": "No: keep what was made with it"})
    assert [client.get("/api/me").status_code for client in (old_key, derived_key)] == [401, 200]

    await run_row_action(get_row(page, "Stolen"), "Revoke")
    await fill_fields(
        get_dialog(page), {"Has the key leaked?": "Yes, or it may have: show what was made with it"}
    )
    await click_by_name(get_dialog(page), "Revoke")
    await expect(get_dialog(page)).to_contain_text(new_user.username)
    await submit_dialog(page)
    assert get_success_json(owner.get(f"/api/users/{new_user.id}"))["disabled"]
    await expect(page.locator(".modal")).to_have_count(0)


async def test_application_form_explains_origins_and_scim_token_provisions_users(page, owner):
    await open_route(page, "admin/applications")
    await click_by_name(page, "Register an application")
    await fill_fields(get_dialog(page), {"Name": "Shop", "Sites": "shop.example/cart"})
    await click_by_name(get_dialog(page), "Save")
    await expect(page.get_by_role("alert")).to_contain_text("Write each site as https://host")
    await submit_dialog(page, {"Sites": "https://shop.example"})
    first_secret = (await read_secrets(page))["Secret"]
    await run_row_action(get_row(page, "Shop"), "New secret")
    await submit_dialog(page)
    assert (await read_secrets(page))["Secret"] != first_secret

    await open_route(page, "admin/identity-provider")
    await click_by_name(page, "Create a SCIM token")
    await submit_dialog(page)
    secrets = await read_secrets(page)
    user = {"schemas": ["urn:ietf:params:scim:schemas:core:2.0:User"], "userName": "provisioned"}
    get_success_json(create_client(secrets["SCIM URL"], secrets["Bearer token"]).post("Users", json=user))
    await open_route(page, "admin/users")
    await expect(get_row(page, "provisioned")).to_contain_text("SCIM")


async def test_new_tenant_hand_over_has_username_code_and_link_lifetime(context, admin):
    page, code = await sign_in(context, admin), generate_name("0")
    await open_route(page, "admin/tenants")
    await click_by_name(page, "Add a tenant")
    await submit_dialog(page, {"Name": code, "Code": code})
    await expect(get_dialog(page)).to_contain_text(re.compile("works once, for 1[56] minutes"))
    hand_over = await read_secrets(page)
    assert (hand_over["Username"], hand_over["Tenant code"]) == ("admin", code)

    await run_row_action(get_row(page, code), "Storage quota")
    await submit_dialog(page, {"Storage quota in GB": "1.5"})
    tenant = get_success_json(create_client(admin.base_url, hand_over["API key"]).get("/api/me"))["tenant"]
    quota = get_success_json(admin.get(f"/api/tenants/{tenant['id']}/storage-quota"))
    assert quota["maxBytes"] == 1_500_000_000

    tenant_page = await context.new_page()
    await tenant_page.goto(hand_over["Sign-in link"])
    await expect(tenant_page.locator(".identity")).to_contain_text(code)
    await open_route(tenant_page, "admin/storage")
    await expect(tenant_page.locator(".statistics dd")).to_have_text(["0 B", "1.5 GB", "1.5 GB"])


async def test_webhook_test_event_shows_as_delivered(context, admin, provider):
    page, name = await sign_in(context, admin), generate_name("hook")
    await open_route(page, "admin/webhooks")
    await click_by_name(page, "Add a webhook")
    await submit_dialog(page, {"URL": f"{provider.url}/events", "Description": name, "Quota exhausted": True})
    first_secret = (await read_secrets(page))["Secret"]
    await run_row_action(get_row(page, name), "New secret")
    await submit_dialog(page, {"The old secret has leaked": True})
    assert (await read_secrets(page))["Secret"] != first_secret
    await run_row_action(get_row(page, name), "Edit")
    await submit_dialog(page, {"Import failed": True})
    await expect(get_row(page, name)).to_contain_text("Quota exhausted, Import failed")
    await run_row_action(get_row(page, name), "Send a test event")
    await expect(get_row(get_dialog(page), "Test event")).to_contain_text("Delivered")
    await close_dialog(page)
    await run_row_action(get_row(page, name), "Delete")
    await submit_dialog(page)
    assert name not in admin.get("/api/webhooks").text
