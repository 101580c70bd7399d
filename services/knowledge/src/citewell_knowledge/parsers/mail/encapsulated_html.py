"""Recovers the HTML that Outlook encapsulates in an RTF body. See [MS-OXRTFEX]."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

# A control word with its parameter, a byte in hexadecimal, a control symbol, a brace, or text.
_TOKEN_PATTERN = re.compile(
    rb"\\([a-z]+)(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)", re.DOTALL
)
_FONT_PATTERN = re.compile(rb"\\f(\d+)[^;{}]{0,50}?\\fcharset(\d+)")
_CODE_PAGES_BY_CHARSET = {
    128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258,
    177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250,
}  # fmt: skip
_CHARACTERS = {
    b"par": "\n", b"line": "\n", b"tab": "\t", b"emdash": "—", b"endash": "–", b"bullet": "•",
    b"lquote": "‘", b"rquote": "’", b"ldblquote": "“", b"rdblquote": "”",
    b"~": " ", b"_": "-", b"\\": "\\", b"{": "{", b"}": "}",
}  # fmt: skip
_SKIPPED_DESTINATIONS = (b"*", b"fonttbl", b"colortbl", b"stylesheet", b"pict")


@dataclass
class _GroupState:
    code_page: int
    is_skipped: bool = False
    # Whether the content is only for RTF readers.
    is_suppressed: bool = False
    # The number of fallback characters after each Unicode character.
    fallback_length: int = 1


def extract_html(rtf: bytes) -> str:
    """Return the HTML in `rtf`, or "" if `rtf` was not converted from HTML."""
    if b"\\fromhtml" not in rtf[:1024]:
        return ""
    parts = groupby(_iter_parts(rtf), key=lambda part: part[0])
    return "".join(
        b"".join(data for _, data in group).decode(encoding, "replace") for encoding, group in parts
    )


def _iter_parts(rtf: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the encoding and the bytes of each part. A character can span adjacent parts."""
    default_code_page = int(match[1]) if (match := re.search(rb"\\ansicpg(\d+)", rtf[:1024])) else 1252
    font_charsets = {int(font): int(charset) for font, charset in _FONT_PATTERN.findall(rtf)}
    stack, fallback_count = [_GroupState(default_code_page)], 0
    for token in _TOKEN_PATTERN.finditer(rtf):
        word, parameter, hex_byte, symbol, brace, text = token.groups()
        state, control, number = stack[-1], word or symbol, int(parameter or 1)
        is_visible = not (state.is_skipped or state.is_suppressed)
        if brace:
            stack[-1:] = [state, replace(state)] if brace == b"{" else [state] * (len(stack) == 1)
            fallback_count = 0
        elif control in _SKIPPED_DESTINATIONS:
            state.is_skipped = True
        elif control == b"htmltag":
            stack[-1] = replace(state, code_page=default_code_page, is_skipped=False, is_suppressed=False)
        elif control == b"htmlrtf":
            state.is_suppressed = number != 0
        elif control == b"f":
            state.code_page = _CODE_PAGES_BY_CHARSET.get(font_charsets.get(number, 0), default_code_page)
        elif control == b"uc":
            state.fallback_length = number
        elif control == b"u" and is_visible:
            fallback_count = state.fallback_length
            yield "utf-16-le", (number % 0x10000).to_bytes(2, "little")
        elif control in _CHARACTERS and is_visible:
            yield "utf-8", _CHARACTERS[control].encode()
        elif not control:
            data = text or bytes.fromhex(hex_byte.decode())
            if is_visible:
                yield f"cp{state.code_page}", data[fallback_count:]
            fallback_count = max(fallback_count - len(data), 0)
