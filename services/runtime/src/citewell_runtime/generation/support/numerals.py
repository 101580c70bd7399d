"""Parses numbers that are written in English words or in Chinese numerals."""

import re

_SMALL_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ENGLISH_UNITS = {word: value for value, word in enumerate(_SMALL_NUMBER_WORDS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS_WORDS.split(), 2)
}
_ENGLISH_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_CHINESE_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_CHINESE_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}

# The multiplier of each word or suffix that can follow digits, as in "1.5 million", "20k" and "3万".
SCALES = (
    _ENGLISH_SCALES | _CHINESE_SCALES | {"k": 10**3, "m": 10**6, "bn": 10**9, "百万": 10**6, "千万": 10**7}
)

_SMALL_REGEX = "|".join(_SMALL_NUMBER_WORDS.split())
_BELOW_HUNDRED_REGEX = rf"(?:(?:{'|'.join(_TENS_WORDS.split())})(?:[ -](?:{_SMALL_REGEX}))?|{_SMALL_REGEX})\b"
_SCALE_REGEX = rf"(?:{'|'.join(_ENGLISH_SCALES)})\b"
ENGLISH_NUMBER_REGEX = (
    rf"\b(?:{_BELOW_HUNDRED_REGEX}|a(?= {_SCALE_REGEX}))"
    rf"(?:[ -]{_SCALE_REGEX}(?:(?: and)? {_BELOW_HUNDRED_REGEX})?)*"
)
CHINESE_NUMBER_REGEX = f"[{''.join(_CHINESE_DIGITS)}十][{''.join(_CHINESE_DIGITS | _CHINESE_SCALES)}]{{0,15}}"


def parse_english_number(text: str) -> int:
    """Parse a match of `ENGLISH_NUMBER_REGEX`."""
    total = group = 0
    for word in re.findall(r"\w+", text):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _ENGLISH_SCALES:
            total, group = total + (group or 1) * _ENGLISH_SCALES[word], 0
        else:
            group += _ENGLISH_UNITS.get(word, 0)
    return total + group


def parse_chinese_number(text: str) -> int:
    """Parse a match of `CHINESE_NUMBER_REGEX`. Digits without scales are positional, as in 二〇二六."""
    total = group = digits = 0
    for character in text:
        if character in _CHINESE_DIGITS:
            digits = 10 * digits + _CHINESE_DIGITS[character]
        elif (scale := _CHINESE_SCALES[character]) < 10**4:
            group, digits = group + (digits or 1) * scale, 0
        else:
            total, group, digits = total + (group + digits) * scale, 0, 0
    return total + group + digits
