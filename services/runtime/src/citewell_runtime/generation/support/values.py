"""Extracts the numbers and dates of a text, in a form that does not depend on their notation."""

import re
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from citewell_common.text.analysis import normalize_text
from citewell_runtime.generation.support import numerals
from citewell_runtime.generation.support.numerals import CHINESE_NUMBER_REGEX, ENGLISH_NUMBER_REGEX, SCALES

MONTH_PATTERN = re.compile(
    r"\b(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_MONTH_PREFIXES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SCALE_REGEX = "|".join(sorted(SCALES, key=len, reverse=True))
_VALUE_PATTERN = re.compile(
    r"(?P<iso_date>\d{4}[-/]\d\d?[-/]\d\d?(?!\d))"
    r"|(?P<local_date>\d\d?[/.]\d\d?[/.]\d{4}(?!\d))"
    rf"|(?P<month>\d\d?|{CHINESE_NUMBER_REGEX}) ?月"
    r"|(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))? ?(?P<period>[ap])\.?m\b"
    r"|(?P<hour_of_day>\d\d?):00"
    r"|(?P<version>\d+(?:\.\d+){2,})"
    rf"|(?P<digits>\d+(?:[.,]\d+(?!\.\d))?)(?: ?(?P<scale>{_SCALE_REGEX})(?![a-z]))?"
    rf"|(?P<english>{ENGLISH_NUMBER_REGEX})"
    rf"|(?P<chinese>{CHINESE_NUMBER_REGEX})"
)
# Without a unit, Chinese numerals are often part of a word, as in 十分 ("very") and 二维码 ("QR code").
_CHINESE_UNIT_PATTERN = re.compile(r"[个天日年周元块倍次人名岁条项份位号]|小时|分钟|公里|工作日|[美欧]元")
_NUMBER_ROW_PATTERN = re.compile(r"(?<![\d,])(?!\d{1,3}(?:,\d{3})+(?!,?\d))\d{1,18}(?:,\d{1,18})+")
# Words that imply a number. They support a claim, but are not claims.
_IMPLIED_NUMBERS = {
    1: r"\b(?:first|once|single|an? (?:hour|day|week|month|year))\b|每",
    2: r"\b(?:second|twice|double|both|fortnight)\b",
    3: r"\b(?:third|triple)\b",
    4: r"\bfourth\b",
    5: r"\bfifth\b",
    12: r"\bdozen\b",
    50: r"\bhalf\b|一半",
}


class Value(NamedTuple):
    """A number or month. A claimed value is supported if a source has any of its `keys`."""

    text: str
    keys: frozenset[Hashable]


def extract_claimed_values(sentence: str) -> list[Value]:
    return list(_iter_values(sentence, is_claim=True))


def extract_source_keys(text: str) -> set[Hashable]:
    """Return the keys of every value that `text` states or implies."""
    keys = {key for value in _iter_values(text, is_claim=False) for key in value.keys}
    # A comma can separate the cells of a row as well as the digits of one number.
    keys |= {int(cell) for row in _NUMBER_ROW_PATTERN.findall(text) for cell in row.split(",")}
    keys |= {number for number, regex in _IMPLIED_NUMBERS.items() if re.search(regex, text, re.IGNORECASE)}
    return keys


def _iter_values(text: str, *, is_claim: bool) -> Iterator[Value]:
    for name in MONTH_PATTERN.findall(text):
        yield Value(name, frozenset({("month", _MONTH_PREFIXES.index(name[:3]) + 1)}))
    for match in _VALUE_PATTERN.finditer(normalize_text(text)):
        if not (is_claim and _is_idiom(match)):
            yield from (Value(match[0], frozenset(keys)) for keys in _iter_keys(match, is_claim))


def _is_idiom(match: re.Match[str]) -> bool:
    """Return whether the numeral in `match` may not be a quantity, as in "one of them"."""
    if match[0] in ("one", "一"):
        return True
    is_percentage = match.string.endswith("百分之", 0, match.start())
    has_unit = is_percentage or _CHINESE_UNIT_PATTERN.match(match.string, match.end())
    return bool(match["chinese"]) and not has_unit


def _iter_keys(match: re.Match[str], is_claim: bool) -> Iterator[Iterable[Hashable]]:
    """Yield the alternative keys of each component of `match`, such as a date's year, month and day."""
    if match["iso_date"]:
        year, month, day = map(int, re.split("[-/]", match[0]))
        yield from ({year}, {("month", month)}, {day})
    elif match["local_date"]:
        # The order of day and month depends on the locale.
        first, second, year = map(int, re.split("[/.]", match[0]))
        yield from ({year}, {first, ("month", first)}, {second, ("month", second)})
    elif numeral := match["month"]:
        yield {("month", int(numeral) if numeral.isdigit() else numerals.parse_chinese_number(numeral))}
    elif match["hour"]:
        hour = int(match["hour"])
        yield {hour, hour + 12} if match["period"] == "p" else {hour}
        if minute := int(match["minute"] or 0):
            yield {minute}
    elif match["hour_of_day"]:
        yield {int(match["hour_of_day"])}
    elif version := match["version"]:
        yield {version} if is_claim else {version, Decimal(".".join(version.split(".")[:2]))}
    elif match["digits"]:
        yield _get_number_keys(match["digits"], SCALES.get(match["scale"]), is_claim)
    elif match["english"]:
        yield {numerals.parse_english_number(match[0])}
    else:
        yield {numerals.parse_chinese_number(match[0])}


def _get_number_keys(digits: str, scale: int | None, is_claim: bool) -> set[Hashable]:
    number = Decimal(digits.replace(",", "."))
    if scale and is_claim:
        # A table often states its unit, such as millions, only in its caption.
        in_table_units = (("unscaled", number * scale / unit) for unit in (10**3, 10**6, scale))
        return {number * scale, *in_table_units}
    if scale:
        return {number, number * scale}
    if is_claim:
        return {number}
    keys: set[Hashable] = {number, ("unscaled", number)}
    if len(digits.partition(".")[2]) == 3:  # Some locales separate thousands with a period.
        keys.add(number * 1000)
    return keys
