"""Playwright actions, locators and error collection for the console tests."""

import os
import re

from playwright.async_api import expect

from tests.support.api import get_success_json

TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_MS", 120_000))
PASSWORD = "a long enough password"
DESKTOP_VIEWPORT = {"width": 1280, "height": 800}
PHONE_VIEWPORT = {"width": 375, "height": 740}

expect.set_options(timeout=TIMEOUT_MS)

_HTTP_ERROR_PATTERN = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")
# A screen can start a request only after another has finished, so it must be idle for several frames.
_WAIT_UNTIL_IDLE = """async (timeout) => {
  const deadline = Date.now() + timeout;
  for (let idleCount = 0; idleCount < 3; ) {
    if (Date.now() > deadline) throw new Error("The page is still loading.");
    await new Promise((resolve) => setTimeout(resolve, 15));
    const isIdle = document.querySelector("main") && !document.querySelector("[aria-busy=true]");
    idleCount = isIdle ? idleCount + 1 : 0;
  }
}"""


# The console applies its stored preferences when another tab changes them.
_SET_PREFERENCES = """(preferences) => {
  for (const [name, value] of Object.entries(preferences)) localStorage.setItem(name, value);
  dispatchEvent(new StorageEvent("storage"));
}"""


class BrowserErrorLog:
    """Collects browser console errors, including policy violations, and uncaught JavaScript exceptions."""

    def __init__(self):
        self.messages = []
        self._expected_statuses = set()

    def attach_listeners(self, context):
        context.on("console", self._record_message)
        context.on("weberror", lambda web_error: self.messages.append(repr(web_error.error)))

    def _record_message(self, message):
        if message.type == "error":
            self.messages.append(f"{message.text} {message.location['url']}")

    def expect_status(self, *statuses):
        """Allow HTTP errors with `statuses`: the browser logs them even if the page handles them."""
        self._expected_statuses.update(statuses)

    def assert_only_expected(self):
        unexpected_messages = [
            message
            for message in self.messages
            if not (
                (match := _HTTP_ERROR_PATTERN.match(message)) and int(match[1]) in self._expected_statuses
            )
        ]
        assert unexpected_messages == []


def create_sign_in_link(client):
    return get_success_json(client.post("/api/me/sign-in-links"))["url"]


async def sign_in(context, owner, user=None):
    """Open a page that is signed in as `user`, by default `owner`. It replaces the session of `context`."""
    page = await context.new_page()
    if user:
        # A key that another user created cannot create a sign-in link.
        get_success_json(owner.patch(f"/api/users/{user.id}", json={"password": PASSWORD}))
        credentials = {"username": user.username, "password": PASSWORD, "tenant": owner.tenant_code}
        response = await context.request.post(str(owner.base_url.join("/api/sign-in")), data=credentials)
        assert response.ok, await response.text()
    await page.goto(str(owner.base_url) if user else create_sign_in_link(owner))
    await page.locator(".shell").wait_for()
    await wait_for_page_load(page)
    return page


async def wait_for_page_load(page):
    await page.evaluate(_WAIT_UNTIL_IDLE, TIMEOUT_MS)


async def set_preferences(page, **preferences):
    """Set the `language` or the `theme`."""
    await page.evaluate(_SET_PREFERENCES, preferences)
    await wait_for_page_load(page)


async def open_route(page, route):
    """Navigate to `#/{route}`. The screen is mounted anew, so it loads current data."""
    await page.evaluate(
        """async (hash) => {
          location.hash = "#/blank";
          while (document.title !== "Citewell") await new Promise((resolve) => setTimeout(resolve, 5));
          location.replace(hash);
        }""",
        f"#/{route}",
    )
    await wait_for_page_load(page)


async def click_by_name(container, name, role="button"):
    await container.get_by_role(role, name=name, exact=True).click()


async def fill_fields(container, values):
    """Fill the form fields in `container` from `values`, a mapping of label to value."""
    for label, value in values.items():
        field = container.get_by_label(label, exact=True).and_(container.locator("input, select, textarea"))
        kind = await field.evaluate("(field) => field.role ?? field.tagName")
        if isinstance(value, bool):
            await field.set_checked(value)
        elif kind == "SELECT":
            await field.select_option(label=value)
        else:
            await field.fill(value)
            if kind == "combobox":
                await field.page.get_by_role("listbox").get_by_role("option", name=value).first.click()


def get_dialog(page):
    """Return the topmost modal dialog."""
    return page.locator(".modal").last


async def submit_dialog(page, values=None):
    """Fill the topmost dialog's form with `values`, submit it, and assert that the dialog closes."""
    dialog = page.locator(".modal:has(form)").last
    await fill_fields(dialog, values or {})
    element = await dialog.element_handle()
    await dialog.locator("button[type=submit]").click()
    await expect_dialog_to_close(page, element)


async def expect_dialog_to_close(page, element):
    # `wait_for_function` would need `eval`, which the console's policy forbids.
    error_text = await element.evaluate(
        """async (dialog, timeout) => {
          const deadline = Date.now() + timeout;
          while (dialog.isConnected && !dialog.querySelector("[role=alert]") && Date.now() < deadline)
            await new Promise((resolve) => setTimeout(resolve, 15));
          return dialog.isConnected ? dialog.textContent : null;
        }""",
        TIMEOUT_MS,
    )
    assert error_text is None
    await wait_for_page_load(page)


async def close_dialog(page):
    await click_by_name(get_dialog(page).locator(".dialog-header"), "Close")


def get_row(container, text):
    return container.get_by_role("row").filter(has_text=text)


def get_section(page, title):
    return page.get_by_role("region", name=title, exact=True)


async def run_row_action(row, name):
    """Click the action `name` of a table row, which is either a button or a menu item."""
    await row.wait_for()
    menu_button = row.locator("[aria-haspopup]")
    if await menu_button.count():
        await menu_button.click()
        await click_by_name(row.page, name, "menuitem")
    else:
        await click_by_name(row, name)


async def read_secrets(page):
    """Return the values of the dialog that shows secrets once, by label, and close it."""
    dialog = page.get_by_role("dialog", name="Copy this now")
    await dialog.wait_for()
    entries = await dialog.locator("input").evaluate_all(
        "(inputs) => inputs.map((input) => [input.labels[0].textContent, input.value])"
    )
    await close_dialog(page)
    return dict(entries)


async def download_text(page, control):
    """Click the link or button `control`, and return the text of the file that it downloads."""
    async with page.expect_download() as download_info:
        await control.click()
    return (await (await download_info.value).path()).read_text("utf-8-sig")


async def send_question(container, question):
    await container.get_by_role("textbox", name="Ask a question").fill(question)
    await click_by_name(container, "Send")
    await expect(container.locator(".question").last).to_have_text(question)
    return container.locator(".reply").last


async def ask_question(container, question):
    """Send `question` in the chat in `container`, and return the locator of the finished reply."""
    reply = await send_question(container, question)
    await expect(container.locator("[data-streaming]")).to_have_count(0)
    return reply


async def choose_files(page, button_name, files):
    """Click `button_name`, and pick `files`: a directory's path, or a mapping of name to bytes."""
    async with page.expect_file_chooser() as chooser_info:
        await click_by_name(page, button_name)
    if isinstance(files, dict):
        files = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    await (await chooser_info.value).set_files(files)
