"""Parses dates and timestamps in numeric, English and Chinese spellings."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta

from citewell_knowledge.tables.numbers import to_half_width

_MONTHS = {
    name.lower(): number
    for number in range(1, 13)
    for name in (calendar.month_name[number], calendar.month_abbr[number])
} | {"sept": 9}
_TIME_REGEX = (
    r"(?:(?:,? |T)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<meridiem>[ap]m)? ?(?:Z|UTC|(?P<offset>[-+]\d\d:?\d\d))?)?"
)
_DAY_REGEX, _YEAR_REGEX = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_MONTH_REGEX = r"(?P<month>[a-z]{3,9})\.?"
_DATE_PATTERNS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{regex}{_TIME_REGEX}", re.I | re.A)
    for regex in (
        r"(?P<year>\d{4})(?:[-/]|[.年] ?)(?P<month>\d\d?)(?:[-/]|[.月] ?)(?P<day>\d\d?)[日号.]?",
        # A period with a two-digit year needs padded parts, or the version 1.2.10 would be a date.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
        rf"(?P<first>\d\d?)(?P<separator>[-/])(?P<middle>\d\d?)(?P=separator){_YEAR_REGEX}",
        rf"{_DAY_REGEX}\.?[-/ ]?{_MONTH_REGEX},?[-/ ]?{_YEAR_REGEX}",
        rf"{_MONTH_REGEX}[- ]{_DAY_REGEX}(?:, ?|[- ]){_YEAR_REGEX}",
    )
]
# Two-digit years from this one are in the 20th century, as in POSIX.
_CENTURY_PIVOT = 69


def parse_date(cell: str, *, is_day_first: bool) -> str | None:
    """Return `cell` as an ISO 8601 date or timestamp, or None. A timestamp with an offset is converted to UTC."""
    cell = to_half_width(cell)
    if not (match := next(filter(None, (pattern.fullmatch(cell) for pattern in _DATE_PATTERNS)), None)):
        return None
    parts = match.groupdict()
    if "first" in parts:
        parts["day"], parts["month"] = match.group("first", "middle")[:: 1 if is_day_first else -1]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= _CENTURY_PIVOT else 2000
    try:
        day = date(year, _MONTHS.get(parts["month"].lower()) or int(parts["month"]), int(parts["day"]))
        return _add_time(day, parts) if parts["hour"] else day.isoformat()
    except (ValueError, OverflowError):
        return None


def _add_time(day: date, parts: dict[str, str]) -> str:
    hour = int(parts["hour"])
    if parts["meridiem"]:
        hour = hour % 12 + (12 if parts["meridiem"].lower() == "pm" else 0)
    timestamp = datetime.fromisoformat(f"{day}T{hour:02}:{parts['minute']}{parts['offset'] or 'Z'}")
    timestamp += timedelta(seconds=float(parts["second"] or 0))
    return timestamp.astimezone(UTC).replace(tzinfo=None).isoformat(" ")
