"""Tells a place of residence from another destination, as in "moved to Oregon" and "moved to Slack"."""

import calendar
import re
from functools import cache
from importlib.resources import files

from citewell_common.text.analysis import normalize_text

CALENDAR_WORDS_REGEX = "|".join([*calendar.day_name, *calendar.month_name[1:]])
_MAX_NAME_WORDS = 4
# Common short forms that GeoNames does not have as a main name.
_SHORT_NAMES = {"uk", "us", "usa", "uae", "nyc", "la", "sf", "dc", "america", "britain", "holland", "korea"}
_RESIDENCE_PATTERN = re.compile(
    r"(?i:(?:an?|the|my|our) (?:[\w'’-]+ ){0,2}"
    r"(?:house|home|flat|apartment|condo|cottage|farm|village|town|city|suburbs?|countryside|coast)\b)"
    r"|(?:[A-Z\d]\w* ){1,4}(?:Street|Road|Avenue|Lane|Boulevard)\b"
    rf"|\d+[a-z]? (?!{CALENDAR_WORDS_REGEX})[A-Z][a-z]"
)
_QUALIFIER_PATTERN = re.compile(
    r"(?:the )?(?:(?:(?:north|south|east|west)+(?:ern)?|central|downtown|upstate|rural) (?:of )?)?",
    re.IGNORECASE,
)
_NAME_WORD_REGEX = rf"(?!(?:I|{CALENDAR_WORDS_REGEX})\b)(?:St\.|[^\W\d_a-z][\w'’-]*)"
_NAME_REGEX = rf"{_NAME_WORD_REGEX}(?: (?:(?:d[aeo]|del|am|upon|of) )?{_NAME_WORD_REGEX})*"
# The second name identifies a town that is too small to be listed, as in "Sisters, Oregon".
_NAMES_PATTERN = re.compile(rf"(?:the )?({_NAME_REGEX})(?:(?:,| near) ({_NAME_REGEX}))?")
_CHINESE_RESIDENCE_PATTERN = re.compile(r"[^，。]{0,8}(?:家|公寓|小区|房子|[路街市县镇村])")


@cache
def _load_place_names() -> frozenset[str]:
    lines = files(__package__).joinpath("place_names.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(line for line in lines if not line.startswith("#")) | _SHORT_NAMES


def starts_with_place(text: str, *, ignore_case: bool) -> bool:
    """Return whether the English `text` starts with a dwelling, an address or the name of a known place."""
    if _RESIDENCE_PATTERN.match(text):
        return True
    names: list[str | None] = []
    for phrase in (text, _QUALIFIER_PATTERN.sub("", text, count=1)):
        if ignore_case:
            words = re.findall(r"[\w'’-]+", phrase)[:_MAX_NAME_WORDS]
            names += [" ".join(words[: index + 1]) for index in range(len(words))]
        elif match := _NAMES_PATTERN.match(phrase):
            names += match.groups()
    return any(normalize_text(name) in _load_place_names() for name in names if name)


def starts_with_chinese_place(text: str) -> bool:
    import rjieba

    return bool(_CHINESE_RESIDENCE_PATTERN.match(text)) or any(tag == "ns" for _, tag in rjieba.tag(text)[:2])
