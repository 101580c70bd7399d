"""Converts a number in a question to the scale in which a column states its numbers, such as millions."""

import re
from decimal import Decimal

from citewell_contracts.knowledge.tables import ColumnProfile
from citewell_runtime.tables.plan import AmbiguousQuestionError
from citewell_runtime.tables.vocabulary import tokenize_text

# The decimal exponent of each word that can follow a number.
SCALE_EXPONENTS = {
    tokenize_text(word): exponent
    for word, exponent in (("thousand", 3), ("million", 6), ("billion", 9), ("万", 4), ("亿", 8))
}
_CURRENCY_REGEX = r"(?:[$€£¥]|USD|EUR|GBP|CHF|SEK)"
_LABEL_PATTERNS = {
    exponent: re.compile(
        rf"(?i){words}|{_CURRENCY_REGEX} ?(?:{prefixes})\b|(?<![a-z])(?:{prefixes}) ?{_CURRENCY_REGEX}"
    )
    for exponent, words, prefixes in (
        (9, r"billion|\bbn\b|十亿", "bn?"),
        (6, r"million|\b(?:mn|mio)\b|百万", "m[mn]?"),
        (3, r"thousand|(?<![\d,.])000s?\b|\(k\)|千[元人吨]", "k"),
    )
} | {8: re.compile("亿"), 4: re.compile("万")}


def convert_to_column_scale(number: str, exponent: int, column: ColumnProfile, caption: str) -> str:
    """Return `number` times ten to the `exponent`, in the scale of `column`. Raise `AmbiguousQuestionError`."""
    column_exponent = _find_exponent(f"{column.name} {column.unit or ''}")
    # A caption does not say which columns its scale applies to.
    if exponent and not column_exponent and _find_exponent(caption):
        raise AmbiguousQuestionError
    if exponent:
        return format(Decimal(number).scaleb(exponent - column_exponent), "f")
    # A number as large as the scale may be in either the column's scale or single units.
    if column_exponent and abs(Decimal(number)) >= 10**column_exponent:
        raise AmbiguousQuestionError
    return number


def _find_exponent(label: str) -> int:
    return next((exponent for exponent, pattern in _LABEL_PATTERNS.items() if pattern.search(label)), 0)
