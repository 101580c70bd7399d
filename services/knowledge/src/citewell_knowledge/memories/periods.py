"""Finds the period of time that a query asks about, in English or Chinese. Days are in UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH_PREFIXES = [name[:3] for name in _MONTH_NAMES.split()]
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_CHINESE_NUMBERS = "一 二 三 四 五 六 七 八 九 十 十一 十二"
_NUMBERS = {"a": 1, "两": 2} | {
    word: number
    for words in (_NUMBER_WORDS, _CHINESE_NUMBERS)
    for number, word in enumerate(words.split(), 1)
}
_WEEKDAY_NAMES = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_SEASON_START_MONTHS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_UNITS = {"天": "day", "日": "day", "周": "week", "星期": "week", "月": "month", "年": "year"}
# How many units ago.
_OFFSETS = {"this": 0, "last": 1, "today": 0, "yesterday": 1, "今": 0, "这": 0, "本": 0}
_OFFSETS |= {"昨": 1, "上": 1, "去": 1, "前": 2}

_MONTH = rf"(?P<month>{_MONTH_NAMES.replace(' ', '|')}|(?:{'|'.join(_MONTH_PREFIXES)}|sept)\b\.?)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_YEAR_SUFFIX = rf"(?:,? *(?:of )?(?:{_YEAR}|(?P<year_offset>last|this) year))"
_COUNT = rf"(?P<count>\d{{1,2}}|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})"
_SEASON = f"(?P<season>{'|'.join(_SEASON_START_MONTHS)})"

Fields = dict[str, str]
Bounds = tuple[datetime, datetime]


class Period(NamedTuple):
    start: datetime
    end: datetime
    # The query without the words that name the period.
    remaining_text: str


def _parse_number(text: str) -> int:
    if text.isdecimal():
        return int(text)
    return _NUMBERS.get(text) or _MONTH_PREFIXES.index(text[:3]) + 1


def _add_months(year: int, month: int, count: int) -> datetime:
    year, month_index = divmod(year * 12 + month - 1 + count, 12)
    return datetime(year, month_index + 1, 1, tzinfo=UTC)


def _resolve_date(fields: Fields, today: datetime) -> Bounds:
    """Resolve a day, month or season. Without a year, it is the latest one that has begun or, after "last", ended."""
    month = _SEASON_START_MONTHS[fields["season"]] if "season" in fields else _parse_number(fields["month"])

    def get_bounds(year: int) -> Bounds:
        start = datetime(year, month, int(fields.get("day", 1)), tzinfo=UTC)
        month_count = 3 if "season" in fields else 1
        return start, start + timedelta(days=1) if "day" in fields else _add_months(year, month, month_count)

    if "year" in fields or "year_offset" in fields:
        return get_bounds(int(fields.get("year") or today.year - _OFFSETS[fields["year_offset"]]))
    candidates = map(get_bounds, range(today.year, today.year - 3, -1))
    return next(bounds for bounds in candidates if bounds[fields.get("offset") == "last"] <= today)


def _resolve_year(fields: Fields, _: datetime) -> Bounds:
    return _add_months(int(fields["year"]), 1, 0), _add_months(int(fields["year"]), 1, 12)


def _resolve_weekday(fields: Fields, today: datetime) -> Bounds:
    day = today - timedelta(days=(today.weekday() - _WEEKDAY_NAMES.index(fields["weekday"])) % 7 or 7)
    return day, day + timedelta(days=1)


def _resolve_relative(fields: Fields, today: datetime) -> Bounds:
    """Resolve a calendar day, week, month or year by its distance from today."""
    unit = fields.get("unit", "day")
    unit = _UNITS.get(unit, unit)
    offset = _OFFSETS[fields["offset"]] if "offset" in fields else _parse_number(fields.get("count", "1"))
    if unit in ("day", "week"):
        length = timedelta(days=7 if unit == "week" else 1)
        start = today - timedelta(days=today.weekday() if unit == "week" else 0) - offset * length
        end = start + length
    else:
        month, month_count = (today.month, 1) if unit == "month" else (1, 12)
        start, end = (_add_months(today.year, month, month_count * (step - offset)) for step in (0, 1))
    return start, today + timedelta(days=1) if "until_now" in fields else end


# The first match applies, so a more specific pattern comes first.
_RULE_SOURCES: list[tuple[str, Callable[[Fields, datetime], Bounds]]] = [
    (rf"\b{_YEAR}-(?P<month>[01]\d)(?:-(?P<day>[0-3]\d))?\b", _resolve_date),
    (rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR_SUFFIX}?\b", _resolve_date),
    (rf"\b{_MONTH} {_DAY}{_YEAR_SUFFIX}?", _resolve_date),
    (rf"\b{_MONTH}{_YEAR_SUFFIX}\b", _resolve_date),
    # Without a preposition, "may", "march" and "fall" are usually verbs, and "April" may be a name.
    (rf"\b(?P<offset>last|this|in|during|early|late|mid|of)[ -]{_MONTH}(?!['’\w])", _resolve_date),
    (rf"\b{_SEASON}{_YEAR_SUFFIX}\b", _resolve_date),
    (rf"\b(?P<offset>last|this) {_SEASON}\b", _resolve_date),
    (rf"\b(?:in|during|of) {_YEAR}\b", _resolve_year),
    (
        rf"\b(?P<until_now>the (?:last|past)) (?:{_COUNT} )?(?P<unit>day|week|month|year)s?\b(?! of)",
        _resolve_relative,
    ),
    (r"\b(?P<offset>last|this) (?P<unit>week|month|year)\b(?! of)", _resolve_relative),
    (rf"\b{_COUNT} (?P<unit>day|week|month|year)s? ago\b", _resolve_relative),
    (r"\b(?P<offset>yesterday|today)\b", _resolve_relative),
    (rf"\blast (?P<weekday>{'|'.join(_WEEKDAY_NAMES)})\b", _resolve_weekday),
    (
        rf"(?:{_YEAR}年|(?P<year_offset>[今去前])年)?的?(?P<month>1[0-2]|[1-9]|十[一二]?|[一二三四五六七八九])月份?"
        r"(?:(?P<day>[0-3]?\d)[日号])?",
        _resolve_date,
    ),
    (rf"{_YEAR}年", _resolve_year),
    (rf"{_COUNT}个?(?P<unit>天|周|星期|月|年)前", _resolve_relative),
    (r"(?P<offset>[今昨前去这本上])个?(?P<unit>天|周|星期|月|年)", _resolve_relative),
]
_RULES = [(re.compile(source, re.ASCII), resolve) for source, resolve in _RULE_SOURCES]


def find_period(query: str, now: datetime) -> Period | None:
    text, today = query.lower(), now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    for pattern, resolve in _RULES:
        if match := pattern.search(text):
            try:
                start, end = resolve(
                    {name: value for name, value in match.groupdict().items() if value}, today
                )
            except ValueError:  # The date does not exist.
                continue
            return Period(start, end, f"{text[: match.start()]} {text[match.end() :]}")
    return None
