"""Applies spreadsheet number formats (ECMA-376, 18.8.31), with English names and separators."""

import calendar
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from openpyxl.utils.datetime import WINDOWS_EPOCH

from citewell_knowledge.parsers.rows import MEASURE_REGEX

_TOKEN_PATTERN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[-+]0+|y+|m+|d+|h+|s+(?:\.0+)?|\?+/[?\d]+|[0#?,.]*[0#?][0#?,.]*|.',
    re.IGNORECASE,
)
_DATE_PART_PATTERN = re.compile(r"y+|m+|d+|h+|s+(?:\.0+)?|\[(?:h+|m+|s+)\]", re.IGNORECASE)
_DIGIT_PLACEHOLDERS_PATTERN = re.compile(r"[,.]*[0#?][0#?,.]*")
_CONDITION_PATTERN = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
_CALENDAR_PART_PATTERN = re.compile(r"y+|d+|m{3,}", re.IGNORECASE)
_SCALED_FORMAT_PATTERN = re.compile(r"[0#?],(?![0#?])")
_NON_DIGIT_PATTERN = re.compile(r",(?=\d{3})|[^\d.,]")
_NON_UNIT_PATTERN = re.compile(r"[\d\s.,'’()+−-]")
_MEASURE_PATTERN = re.compile(MEASURE_REGEX)
_DECIMAL_CONTEXT = Context(prec=400, rounding=ROUND_HALF_UP)
# Built-in date formats depend on the viewer's locale, so they are replaced with ISO 8601.
_ISO_FORMATS = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_EAST_ASIAN_DATE_IDS = (*range(27, 32), 36, *range(50, 55), 57, 58)
LOCALE_FORMATS = {
    14: "yyyy-mm-dd",
    22: "yyyy-mm-dd hh:mm",
    **dict.fromkeys(_EAST_ASIAN_DATE_IDS, "yyyy-mm-dd"),
    **dict.fromkeys((*range(32, 36), 55, 56), "hh:mm:ss"),
}


def format_number(value: float, format_code: str, epoch: datetime = WINDOWS_EPOCH) -> str:
    if format_code in ("General", "@", ""):
        return _format_general(value)
    sections = _split_sections(_ISO_FORMATS.get(format_code, format_code))
    tokens, needs_sign = _select_section(value, sections)
    if any(_DATE_PART_PATTERN.fullmatch(token) for token in tokens):
        return _format_date(value, tokens, epoch) if 0 <= value < 2_900_000 else _format_general(value)
    text = _format_magnitude(abs(value), tokens).strip()
    return "-" + text if needs_sign and value < 0 and re.search("[1-9]", text) else text


def format_stored_value(value: float, format_code: str, text: str, epoch: datetime = WINDOWS_EPOCH) -> str:
    """Return `value` in full for table queries, or "" if its formatted `text` gives it without ambiguity."""
    if format_code in ("General", "@", ""):
        return ""
    tokens = _split_sections(format_code)[0]
    if any(map(_CALENDAR_PART_PATTERN.fullmatch, tokens)):
        timestamp = format_number(value, "yyyy-mm-dd hh:mm:ss" if value % 1 else "yyyy-mm-dd", epoch)
        return "" if timestamp == text else timestamp
    if any(map(_DATE_PART_PATTERN.fullmatch, tokens)):
        return ""
    is_scaled = _SCALED_FORMAT_PATTERN.search(format_code) is not None
    return format_stored_number(value, text, is_percentage="%" in tokens, is_scaled=is_scaled)


def format_stored_number(value: float, text: str, *, is_percentage: bool, is_scaled: bool = False) -> str:
    """Return `value` with the unit of `text`, or "" if `text` has the same digits and sign, as a code does."""
    number = Decimal(_format_general(value)) * (100 if is_percentage else 1)
    digits = _NON_DIGIT_PATTERN.sub("", text)
    has_sign = value >= 0 or any(sign in text for sign in "-−(")
    if has_sign and re.fullmatch(r"\d+(?:\.\d+)?", digits, re.ASCII) and Decimal(digits) == abs(number):
        return ""
    # The unit of a scaled format, as in 2.5m, is not the unit of `value`.
    unit = "%" if is_percentage else "" if is_scaled else _NON_UNIT_PATTERN.sub("", text)
    return f"{number.normalize():f}{unit if _MEASURE_PATTERN.fullmatch(unit) else ''}"


def _format_general(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15G}"


@lru_cache(1024)
def _split_sections(format_code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN_PATTERN.findall(format_code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections[:3]


def _select_section(value: float, sections: list[list[str]]) -> tuple[list[str], bool]:
    """Return the tokens of the section that applies to `value`, and whether the caller must add a minus sign."""
    conditions = [next(filter(None, map(_CONDITION_PATTERN.fullmatch, tokens)), None) for tokens in sections]
    if any(conditions):
        for tokens, condition in zip(sections, conditions, strict=True):
            threshold = float(condition[2]) if condition else 0
            if (
                not condition
                or ("<" if value < threshold else ">" if value > threshold else "=") in condition[1]
            ):
                return tokens, True
    if value < 0 and len(sections) > 1 and "@" not in sections[1]:
        return sections[1], False
    return sections[2 if value == 0 and len(sections) > 2 else 0], True


def _render_literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": "", "[": ""}.get(token[0], token)


def _format_magnitude(value: float, tokens: list[str]) -> str:
    parts = [
        _format_general(value) if token.lower() in ("general", "@") else _render_literal(token)
        for token in tokens
    ]
    placeholder_indexes = [
        i for i, token in enumerate(tokens) if _DIGIT_PLACEHOLDERS_PATTERN.fullmatch(token)
    ]
    if fraction := next((token for token in tokens if re.fullmatch(r"\?+/.+", token)), None):
        return _format_fraction(value, fraction.partition("/")[2], is_mixed=bool(placeholder_indexes))
    if not placeholder_indexes:
        return "".join(parts)
    pattern = "".join(tokens[i] for i in placeholder_indexes)
    number = (
        Decimal(_format_general(value))
        * 100 ** tokens.count("%")
        / 1000 ** (len(pattern) - len(pattern.rstrip(",")))
    )
    for i, token in enumerate(tokens):
        if token[:2].upper() in ("E+", "E-"):
            exponent = number.adjusted() if number else 0
            number, parts[i] = number.scaleb(-exponent), f"E{exponent:+0{len(token) - 1}d}"
    digits = _format_digits(number, pattern.rstrip(","))
    # In a format such as 000-0000, the groups are filled from right to left.
    for i in placeholder_indexes[:0:-1]:
        width = len(tokens[i].replace(",", ""))
        digits, parts[i] = digits[:-width], digits[-width:]
    parts[placeholder_indexes[0]] = digits
    return "".join(parts)


def _format_digits(number: Decimal, pattern: str) -> str:
    integer_pattern, _, decimal_pattern = pattern.partition(".")
    rounded = number.quantize(Decimal(1).scaleb(-len(decimal_pattern)), context=_DECIMAL_CONTEXT)
    format_spec = ",f" if "," in integer_pattern else "f"
    integer_digits, _, decimal_digits = format(rounded, format_spec).partition(".")
    integer_digits = integer_digits.lstrip("0").zfill(integer_pattern.count("0"))
    decimal_digits = decimal_digits.rstrip("0").ljust(decimal_pattern.count("0"), "0")
    return f"{integer_digits}.{decimal_digits}" if decimal_digits else integer_digits


def _format_fraction(value: float, denominator: str, *, is_mixed: bool) -> str:
    if denominator.isdigit():
        ratio = Fraction(round(value * int(denominator)), int(denominator) or 1)
    else:
        ratio = Fraction(value).limit_denominator(10 ** len(denominator) - 1)
    integer_part, remainder = divmod(ratio, 1)
    return f"{integer_part} {remainder}" if is_mixed and integer_part and remainder else str(ratio)


def _format_date(serial: float, tokens: list[str], epoch: datetime) -> str:
    elapsed = timedelta(milliseconds=round(serial * 86_400_000))
    # The 1900 date system includes the nonexistent date 1900-02-29, so earlier serial numbers are off by one.
    timestamp = epoch + elapsed + timedelta(days=serial < 60 and epoch == WINDOWS_EPOCH)
    units = [
        (i, token.strip("[]")[0].lower())
        for i, token in enumerate(tokens)
        if _DATE_PART_PATTERN.fullmatch(token)
    ]
    meridiem_indexes = [i for i, token in enumerate(tokens) if token.lower() in ("am/pm", "a/p")]
    parts = [_render_literal(token) for token in tokens]
    for i in meridiem_indexes:
        parts[i] = tokens[i].split("/")[timestamp.hour >= 12]
    # `m` means minutes after hours or before seconds, and the month otherwise.
    padded_units = " " + "".join(unit for _, unit in units) + " "
    for position, (i, unit) in enumerate(units, 1):
        if tokens[i].startswith("["):
            parts[i] = str(int(elapsed.total_seconds() // {"h": 3600, "m": 60, "s": 1}[unit]))
        elif (
            unit == "m"
            and len(tokens[i]) < 3
            and (padded_units[position - 1] == "h" or padded_units[position + 1] == "s")
        ):
            parts[i] = str(timestamp.minute).zfill(len(tokens[i]))
        else:
            parts[i] = _format_date_part(
                timestamp, tokens[i].lower(), is_12_hour_clock=bool(meridiem_indexes)
            )
    return "".join(parts).strip()


def _format_date_part(timestamp: datetime, token: str, *, is_12_hour_clock: bool) -> str:
    unit, width = token[0], len(token)
    if unit == "y":
        return str(timestamp.year)[-4 if width > 2 else -2 :]
    if unit == "s":
        seconds, _, decimals = token.partition(".")
        fraction = f".{timestamp:%f}"[: len(decimals) + 1] if decimals else ""
        return str(timestamp.second).zfill(len(seconds)) + fraction
    if unit in "md" and width > 2:
        name = calendar.month_name[timestamp.month] if unit == "m" else calendar.day_name[timestamp.weekday()]
        return name[:3] if width == 3 else name
    hour = (timestamp.hour % 12 or 12) if is_12_hour_clock else timestamp.hour
    return str({"m": timestamp.month, "d": timestamp.day, "h": hour}[unit]).zfill(min(width, 2))
