"""Signing in to the console, and the policy under which it runs."""

from playwright.async_api import expect

from tests.console.accessibility import assert_accessible
from tests.console.helpers import PASSWORD, click_by_name, fill_fields, open_route
from tests.support.identities import create_user


async def test_sign_in_with_password_and_with_api_key(context, owner, browser_errors):
    user = create_user(owner, password=PASSWORD)
    page = await context.new_page()
    await page.goto(str(owner.base_url))
    await assert_accessible(page, "sign-in")
    await click_by_name(page, "Sign in")
    await expect(page.get_by_role("alert").first).to_have_text("Fill in this field.")
    browser_errors.expect_status(401)
    await fill_fields(page, {"Username": user.username, "Password": "wrong", "Tenant": owner.tenant_code})
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_have_text("The username or password is wrong.")
    await fill_fields(page, {"Password": PASSWORD})
    await page.keyboard.press("Enter")
    await click_by_name(page, "Sign out")

    await click_by_name(page, "Use an API key")
    await fill_fields(page, {"API key": owner.token})
    await click_by_name(page, "Sign in")
    await expect(page.get_by_role("banner")).to_contain_text("Administrator")
    assert owner.token not in await page.evaluate("JSON.stringify([localStorage, sessionStorage])")


async def test_unknown_route_shows_not_found_page(page):
    await open_route(page, "unknown")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Page not found")
    await assert_accessible(page, "not found")
