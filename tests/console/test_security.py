"""Output escaping, the content security policy, CSRF, expired sessions and role-based controls."""

from playwright.async_api import expect

from tests.console.helpers import (
    PASSWORD,
    ask_question,
    click_by_name,
    fill_fields,
    get_dialog,
    open_route,
    sign_in,
)
from tests.console.samples import LEAVE_POLICY, MARKUP, create_leave_base
from tests.support.agents import create_agent
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait
from tests.support.identities import create_client, create_user


async def assert_markup_is_escaped(locator):
    await expect(locator).to_contain_text(MARKUP)
    await expect(locator.page.locator("img[onerror], u")).to_have_count(0)


async def test_console_escapes_markup_in_names_segments_and_answers(page, owner, provider):
    base_code = create_base(owner, name=MARKUP)
    file = upload_and_wait(
        owner, base_code, f"{MARKUP}.txt", f"The gate code of the warehouse is {MARKUP} today."
    )
    question = "What is the gate code of the warehouse?"
    await open_route(page, f"bases/{base_code}")
    await assert_markup_is_escaped(page.get_by_role("heading", level=1))
    await assert_markup_is_escaped(page.locator("tbody"))
    await open_route(page, f"bases/{base_code}/file/{file['id']}")
    await assert_markup_is_escaped(page.get_by_role("article"))

    await open_route(page, f"ask/agent/{create_agent(owner, [base_code], provider.register_instance(owner))}")
    provider.replies.append(f"It is {MARKUP} [1].")
    reply = await ask_question(page, f"{question} {MARKUP}")
    await assert_markup_is_escaped(reply.locator(".markdown"))
    await reply.locator(".source").click()
    await assert_markup_is_escaped(get_dialog(page).get_by_role("blockquote"))


async def test_policy_blocks_inner_html_and_cookie_is_rejected_cross_site(page, owner, browser_errors):
    policy = (await page.reload()).headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    assert (
        await page.evaluate("try { document.body.innerHTML = '<u>' } catch (error) { error.name }")
        == "TypeError"
    )
    await page.evaluate("new Promise((resolve) => setTimeout(resolve))")
    assert ["Trusted" in line for line in browser_errors.messages] == [True]
    browser_errors.messages.clear()

    (cookie,) = await page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    cookie_client = create_client(owner.base_url)
    cookie_client.headers["cookie"] = f"{cookie['name']}={cookie['value']}"
    body = {"code": "forged", "name": "Forged"}
    for headers in ({}, {"origin": "https://shop.example"}, {"origin": "null"}):
        assert cookie_client.post(KB_PATH, json=body, headers=headers).json()["code"] == "CROSS_SITE_REQUEST"
    assert get_success_json(cookie_client.get(KB_PATH))["items"] == []
    get_success_json(
        cookie_client.post(KB_PATH, json=body, headers={"origin": await page.evaluate("origin")})
    )


async def test_original_file_is_served_as_attachment(page, owner):
    base_code = create_base(owner)
    content = b"<html><body><p>A saved page.</p><script>alert(1)</script></body></html>"
    file = upload_and_wait(owner, base_code, "saved.html", content)
    await open_route(page, f"bases/{base_code}/file/{file['id']}")
    download_link = page.get_by_role("link", name="Download the original")
    # The server must force the download even without the link's `download` attribute.
    await download_link.evaluate("(link) => link.removeAttribute('download')")
    async with page.expect_download() as download_info:
        await download_link.click()
    download = await download_info.value
    assert (download.suggested_filename, (await download.path()).read_bytes()) == ("saved.html", content)


async def test_expired_session_keeps_input_and_completes_request_after_sign_in(
    context, owner, browser_errors
):
    base_code, editor = create_base(owner), create_user(owner, "EDITOR")
    page = await sign_in(context, owner, editor)
    await open_route(page, f"bases/{base_code}")
    await click_by_name(page, "Paste text")
    await fill_fields(page, {"Name": "leave.txt", "Text": LEAVE_POLICY})
    # Setting a password ends the user's sign-ins.
    get_success_json(owner.patch(f"/api/users/{editor.id}", json={"password": PASSWORD}))
    browser_errors.expect_status(401)
    await click_by_name(page, "Save")
    await fill_fields(page, {"Username": editor.username, "Password": PASSWORD, "Tenant": owner.tenant_code})
    await click_by_name(page, "Sign in")
    await click_by_name(page, "leave.txt", "link")
    await expect(page.get_by_role("article")).to_contain_text(LEAVE_POLICY)


async def test_console_hides_editor_and_admin_controls_from_viewer(context, owner):
    base_code, _ = create_leave_base(owner)
    page = await sign_in(context, owner, create_user(owner))
    buttons, tabs = page.get_by_role("main").get_by_role("button"), page.locator(".tabs a")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Knowledge bases")
    await expect(buttons).to_have_count(0)
    await open_route(page, f"bases/{base_code}/settings")
    await expect(buttons).to_have_text(["All files", "HR 1"])
    await expect(tabs).to_have_text(["Files", "Retrieval test"])
    await expect(page.get_by_role("checkbox")).to_have_count(0)
    await click_by_name(page, "HR/leave.txt", "link")
    await expect(page.get_by_role("article")).to_contain_text(LEAVE_POLICY)
    await expect(tabs).to_have_text(["Segments", "Tables"])
    await expect(buttons).to_have_count(0)
    for route in ("admin", "models", "agents", "start"):
        await open_route(page, route)
        await expect(page.get_by_role("heading", level=1)).to_have_text("Page not found")
