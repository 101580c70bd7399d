"""Browser fixtures. They use Playwright's async API to share the event loop with other async tests."""

import pytest

pytest.register_assert_rewrite("tests.console.helpers", "tests.console.accessibility")

from tests.console.helpers import DESKTOP_VIEWPORT, TIMEOUT_MS, BrowserErrorLog, sign_in  # noqa: E402
from tests.support.chromium import launch_chromium  # noqa: E402


@pytest.fixture(scope="session")
async def browser():
    async with launch_chromium() as browser:
        yield browser


@pytest.fixture
def browser_errors():
    browser_errors = BrowserErrorLog()
    yield browser_errors
    browser_errors.assert_only_expected()


@pytest.fixture
async def context(browser, browser_errors):
    options = {"locale": "en-GB", "viewport": DESKTOP_VIEWPORT, "reduced_motion": "reduce"}
    async with await browser.new_context(**options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        browser_errors.attach_listeners(context)
        yield context


@pytest.fixture
async def page(context, owner):
    """A console page, signed in as `owner`."""
    return await sign_in(context, owner)
