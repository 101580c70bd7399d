"""Expands accordions and tabs, whose buttons and hidden panels are content and not boilerplate."""

import re
from typing import Any

_TRIGGER_XPATH = "//button | //*[@aria-controls or @aria-expanded or @data-toggle or @data-bs-toggle]"
_ACCORDION_CLASS_PATTERN = re.compile(r"(?i)accordion|collaps|faq|question|answer")
_HIDING_STYLE_PATTERN = re.compile(r"display\s*:\s*none")
_POPUP_ROLES = ("dialog", "alertdialog", "menu", "listbox", "tooltip")
_PANEL_TAGS = ("div", "section", "p", "dd", "ul", "ol", "article")


def expand_accordions(page: Any) -> None:
    """Turn each button that opens a panel of text into a plain element, and unhide that panel."""
    elements_by_id = {element.get("id"): element for element in page.xpath("//*[@id]")}
    for trigger in page.xpath(_TRIGGER_XPATH):
        panel = _find_panel(trigger, elements_by_id)
        if panel is not None and _is_text_panel(panel):
            _unhide_element(panel)
            if trigger.tag == "button":
                trigger.tag = "div"
    for panel in page.xpath("//*[@hidden or contains(@style, 'none')]"):
        is_panel = panel.get("role") == "tabpanel" or _ACCORDION_CLASS_PATTERN.search(panel.get("class", ""))
        if is_panel and _is_text_panel(panel):
            _unhide_element(panel)


def _find_panel(trigger: Any, elements_by_id: dict[str, Any]) -> Any:
    toggle_type = trigger.get("data-bs-toggle") or trigger.get("data-toggle") or "collapse"
    if trigger.get("aria-haspopup", "false") != "false" or toggle_type not in ("collapse", "tab", "pill"):
        return None
    if target := trigger.get("aria-controls") or trigger.get("data-bs-target") or trigger.get("data-target"):
        return elements_by_id.get(target.removeprefix("#"))
    is_question = trigger.text_content().rstrip().endswith(("?", "？"))
    if (
        is_question
        or trigger.get("aria-expanded")
        or _ACCORDION_CLASS_PATTERN.search(trigger.get("class", ""))
    ):
        # The trigger is often the only child of a heading.
        return next(
            iter(trigger.xpath("following-sibling::*[1]") or trigger.xpath("../following-sibling::*[1]")),
            None,
        )
    return None


def _is_text_panel(panel: Any) -> bool:
    """Return false for a menu, a dialog or a form."""
    if panel.tag not in _PANEL_TAGS or panel.get("role") in _POPUP_ROLES:
        return False
    control_texts = panel.xpath(".//a//text() | .//button//text() | .//form//text()")
    return 2 * len("".join("".join(control_texts).split())) < len("".join(panel.text_content().split()))


def _unhide_element(element: Any) -> None:
    element.attrib.pop("hidden", None)
    element.set("style", _HIDING_STYLE_PATTERN.sub("", element.get("style", "")))
