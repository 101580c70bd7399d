"""Checks a screen with axe, for keyboard access and for overflow, in both languages and at both widths."""

import os
import re
from functools import cache
from pathlib import Path

from tests.console.helpers import DESKTOP_VIEWPORT, PHONE_VIEWPORT, set_preferences, wait_for_page_load

_AXE_PATH = Path(__file__).parents[2] / "console/node_modules/axe-core/axe.min.js"
_FIND_PROBLEMS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  const problems = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  if (document.documentElement.scrollWidth > innerWidth) problems.push("The page scrolls horizontally.");
  // Whatever looks clickable must be, or be part of, a control that the keyboard reaches.
  const controls = "a[href], button, input, select, textarea, summary, label, [tabindex]";
  for (const element of document.querySelectorAll("main *, .modal *")) {
    if (getComputedStyle(element).cursor === "pointer" && !element.closest(controls))
      problems.push(`Not reachable by keyboard: ${element.outerHTML.slice(0, 200)}`);
  }
  return problems;
}"""


@cache
def _read_axe_source():
    return _AXE_PATH.read_text("utf-8")


async def find_accessibility_problems(page, name):
    """Check the page as it is. With `SCREENSHOT_DIRECTORY` set, also save a screenshot as `name`."""
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(f"() => {{ {_read_axe_source()} }}")
    if directory := os.environ.get("SCREENSHOT_DIRECTORY"):
        await page.screenshot(
            path=Path(directory) / f"{re.sub(r'[^a-zA-Z0-9]+', '-', name)}.png", caret="initial"
        )
    return [f"{name}: {problem}" for problem in await page.evaluate(_FIND_PROBLEMS)]


async def assert_accessible(page, name, prepare=None):
    """Check the current screen in English (light) and Chinese (dark), at desktop and phone width.

    A change of language remounts the screen. `prepare(language)` then restores state that is not in the URL.
    """
    problems = []
    for language, theme in (("en", "light"), ("zh", "dark")):
        await set_preferences(page, language=language, theme=theme)
        if prepare:
            await prepare(language)
            await wait_for_page_load(page)
        for width, viewport in (("phone", PHONE_VIEWPORT), ("desktop", DESKTOP_VIEWPORT)):
            await page.set_viewport_size(viewport)
            problems += await find_accessibility_problems(page, f"{name} {language} {width}")
    await set_preferences(page, language="en", theme="light")
    assert not problems, "\n".join(problems)
