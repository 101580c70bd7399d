"""Text normalization that all parsers share."""

import re
import unicodedata
from collections.abc import Iterable

# Character ranges of the scripts that have no spaces between words, including their punctuation.
UNSPACED_SCRIPT_RANGES = (
    "\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff"
)
_UNSPACED_SCRIPT_PATTERN = re.compile(f"[{UNSPACED_SCRIPT_RANGES}]")
_LINE_ENDING_PATTERN = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_INVISIBLE_PATTERN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ud800-\udfff\ufeff\ufffe\uffff]"
)
# Terminal control sequences: CSI (colors, cursor movement), OSC (titles, hyperlinks) and character set selection.
ANSI_ESCAPE_PATTERN = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])")
_UNICODE_SPACE_PATTERN = re.compile("[\xa0\u2000-\u200a\u202f]")
# Ligatures and Kangxi radicals, which PDFs use instead of the standard characters.
_PRESENTATION_FORM_PATTERN = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5]")


def normalize_text(text: str) -> str:
    """Return `text` in NFC, with LF line endings, ASCII spaces and no character that PostgreSQL or JSON rejects."""
    if text.isascii() and text.isprintable():
        return text
    text = ANSI_ESCAPE_PATTERN.sub("", text)
    text = _UNICODE_SPACE_PATTERN.sub(" ", _INVISIBLE_PATTERN.sub("", _LINE_ENDING_PATTERN.sub("\n", text)))
    text = _PRESENTATION_FORM_PATTERN.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", text)


def to_single_line(text: str) -> str:
    """Normalize `text`, join its lines and collapse whitespace."""
    text = normalize_text(text)
    return " ".join((join_lines(text.split("\n")) if "\n" in text else text).split())


def is_unspaced_script(character: str) -> bool:
    return _UNSPACED_SCRIPT_PATTERN.match(character) is not None


def _has_trailing_em_dash(line: str) -> bool:
    return line.endswith("—") and not line.endswith(" —")


def join_lines(lines: Iterable[str]) -> str:
    """Join wrapped lines with a space, except in Chinese, Japanese and Thai, and after an unspaced em dash."""
    parts: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        if parts and not (
            is_unspaced_script(parts[-1][-1])
            or is_unspaced_script(line[0])
            or _has_trailing_em_dash(parts[-1])
        ):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)
