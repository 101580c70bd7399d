"""Launches Chromium through Playwright, for tests and benchmarks."""

import contextlib
import os
import shutil

from playwright.async_api import async_playwright

_EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def _find_executable(playwright):
    """Return `CHROMIUM` if it is set, else Playwright's build if it is installed, else a browser on PATH."""
    candidates = (playwright.chromium.executable_path, *_EXECUTABLE_NAMES)
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, candidates)), None)
    assert path, "Chromium was not found. Run scripts/setup-system, or set CHROMIUM to its executable."
    return path


@contextlib.asynccontextmanager
async def launch_chromium():
    async with async_playwright() as playwright:
        path = _find_executable(playwright)
        async with await playwright.chromium.launch(executable_path=path, args=_OFFLINE_FLAGS) as browser:
            yield browser
