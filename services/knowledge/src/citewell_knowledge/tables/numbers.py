"""Parses numbers as people type them, such as `1.234,50`, `(1,164)`, `12%` and `$980`."""

import re
from decimal import Decimal
from typing import NamedTuple

from citewell_knowledge.parsers.rows import CURRENCY_REGEX, MEASURE_REGEX

_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "亿": 8}
_AMOUNT_PATTERN = re.compile(
    rf"(?P<sign>[-+−–(]?) ?(?P<prefix>{CURRENCY_REGEX})? ?(?P<inner_sign>[-+−–(]?) ?"
    r"(?P<digits>\d(?:[\d.,'’ ]*\d)?|[.,]\d+)(?P<exponent>[eE][-+]\d\d?)?"
    rf" ?(?P<scale>{'|'.join(_SCALES)})?(?P<inner_end>\)?) ?(?P<suffix>{MEASURE_REGEX})?(?P<end>[-)]?)",
    re.ASCII,
)
# The groups of two digits are those of Indian numbers, as in 12,34,567.
_DIGITS_PATTERNS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}([,'’ ])(?:\d{3}\1)*\d{3}|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}([.'’ ])(?:\d{3}\1)*\d{3})(?:,\d+)?"),
}
_GROUP_SEPARATORS = {
    ".": str.maketrans("", "", ",'’ "),
    ",": str.maketrans(",", ".", ".'’ "),
}
_HALF_WIDTH_CHARACTERS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# A spreadsheet stores 15 significant digits, so a longer integer is an identifier.
_MAX_INTEGER_DIGITS = 15
_MIN_PHONE_NUMBER_DIGITS = 10


class Amount(NamedTuple):
    # With the original separators, which have a meaning only once the column's decimal separator is known.
    digits: str
    is_negative: bool = False
    exponent: int = 0
    unit: str = ""

    def is_code(self) -> bool:
        has_leading_zero = self.digits[0] == "0" and self.digits[1:2].isdigit()
        return has_leading_zero or (len(self.digits) > _MAX_INTEGER_DIGITS and self.digits.isdigit())

    def allows_separator(self, decimal_separator: str) -> bool:
        return self.digits.isdigit() or bool(_DIGITS_PATTERNS[decimal_separator].fullmatch(self.digits))

    def format_value(self, decimal_separator: str) -> str:
        """Return the value as a plain decimal literal."""
        literal = self.digits.translate(_GROUP_SEPARATORS[decimal_separator])
        if self.exponent:
            literal = format(Decimal(literal).scaleb(self.exponent), "f")
        return "-" + literal if self.is_negative else literal


def to_half_width(cell: str) -> str:
    """Convert full-width digits and signs to ASCII. NFKC would also turn 10³ into 103."""
    return cell if cell.isascii() else cell.translate(_HALF_WIDTH_CHARACTERS)


def parse_amount(cell: str) -> Amount | None:
    if cell.isascii() and cell.isdigit():
        return Amount(cell)
    if not (match := _AMOUNT_PATTERN.fullmatch(to_half_width(cell))):
        return None
    signs = match["sign"] + match["inner_sign"] + match["inner_end"] + match["end"]
    is_phone_number = signs == "+" and cell[1:].isdigit() and len(cell) > _MIN_PHONE_NUMBER_DIGITS
    if is_phone_number or signs not in ("", "+", "-", "−", "–", "()"):
        return None
    exponent = int((match["exponent"] or "e0")[1:]) + _SCALES.get(match["scale"], 0)
    unit = " ".join(filter(None, (match["prefix"], match["suffix"])))
    return Amount(match["digits"], signs not in ("", "+"), exponent, unit)
