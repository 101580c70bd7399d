"""Recognizes versions of one document, and which of them is current."""

import re

from citewell_contracts.knowledge.passages import Hit

_SUPERSEDED_STATUSES = {
    "superseded",
    "obsolete",
    "deprecated",
    "archived",
    "outdated",
    "废止",
    "已废止",
    "作废",
    "已作废",
}
_DATE_KEYS = ("effectiveDate", "effective", "date", "year")
_VERSION_PATTERN = re.compile(
    r"(?<!\d)(?:19|20)\d\d(?:[-._]?[01]\d(?:[-._]?[0-3]\d)?)?(?!\d)|(?<![a-z])(?:v|rev)\.? ?\d+(?:\.\d+)*"
)


def is_superseded(hit: Hit) -> bool:
    return str(hit.metadata.get("status", "")).casefold() in _SUPERSEDED_STATUSES


def get_version(hit: Hit) -> str:
    """Return the date in the file's metadata, or else the date or version number in its name or title."""
    if date := next((hit.metadata[key] for key in _DATE_KEYS if hit.metadata.get(key)), None):
        return str(date)[:10]
    match = _VERSION_PATTERN.search(f"{hit.file_name} {hit.title}".casefold())
    return match[0] if match else ""


def get_recency(hit: Hit) -> tuple[bool, list[int]]:
    """Return a sort key that is greatest for the current version."""
    return not is_superseded(hit), list(map(int, re.findall(r"(?:19|20)\d\d|\d{1,2}", get_version(hit))))


def is_other_version(hit: Hit, other_hit: Hit) -> bool:
    """Return whether both hits are the same section in different versions of one document."""
    if hit.base != other_hit.base or get_recency(hit) == get_recency(other_hit):
        return False
    is_dated = all(get_version(version) or is_superseded(version) for version in (hit, other_hit))
    has_same_name = _remove_version(hit.file_name) == _remove_version(other_hit.file_name)
    has_same_title = bool(hit.title) and _remove_version(hit.title or "") == _remove_version(
        other_hit.title or ""
    )
    is_same_document = (has_same_name and is_dated) or (
        (has_same_name or has_same_title) and is_superseded(hit) != is_superseded(other_hit)
    )
    section, other_section = (
        _remove_version((version.locator.headings or [""])[-1]) for version in (hit, other_hit)
    )
    return is_same_document and section == other_section


def _remove_version(name: str) -> str:
    return re.sub(r"[\W_]+", "", _VERSION_PATTERN.sub("", name.casefold()))
