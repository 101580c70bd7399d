"""Detects the encoding of a text file and decodes it."""

import io
import re
from pathlib import Path

import chardet

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.characters import ANSI_ESCAPE_PATTERN
from citewell_knowledge.parsers.errors import ParseError

# The bytes of £ and ¥, outside a word. In Windows-1250 they are letters, which chardet prefers in a short text.
_CURRENCY_AMOUNT_PATTERN = re.compile(rb"(?<![A-Za-z\x80-\xff])[\xa3\xa5](?![A-Za-z\x80-\xff])")


def _is_damaged_utf8(data: bytes) -> bool:
    """Return whether `data` is UTF-8 with a few invalid bytes.

    One invalid byte makes chardet reject UTF-8 and select an encoding that garbles the rest. Text in another
    encoding forms valid multibyte sequences only by chance, and has many invalid bytes.
    """
    valid_text = data.decode(errors="ignore")
    valid_byte_count = len(valid_text.encode())
    multibyte_count = valid_byte_count - len(valid_text.encode("ascii", "ignore"))
    invalid_byte_count = len(data) - valid_byte_count
    return 0 < 3 * invalid_byte_count <= multibyte_count


def _detect_encoding(data: bytes) -> str:
    # ASCII lines do not indicate the encoding, and would outweigh the lines that do.
    sample = b"".join(line for line in io.BytesIO(data) if not line.isascii())
    sample = sample or data.replace(b"\x00", b"")
    if _is_damaged_utf8(sample):
        return "utf-8"
    result = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        exclude_encodings=["cp1250"] if _CURRENCY_AMOUNT_PATTERN.search(sample) else None,
    )
    return result["encoding"] or "utf-8"


def decode_file(path: Path, encoding: str | None) -> tuple[str, str]:
    return decode_bytes(path.read_bytes(), encoding)


def decode_bytes(data: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text with LF line endings, and its encoding, which is detected if `encoding` is None."""
    limits.LINE_LIMIT.check_value(data.count(b"\n"))
    encoding = encoding or _detect_encoding(data)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ParseError("UNKNOWN_ENCODING", f"The text encoding {encoding!r} is unknown.") from None
    except UnicodeError as error:
        line_number = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        remedy = "Correct that line, specify the file's encoding, or save it again as UTF-8."
        raise ParseError(
            "WRONG_ENCODING", f"The file is not valid {encoding} in line {line_number}. {remedy}"
        ) from None
    limits.CHARACTER_LIMIT.check_value(len(text))
    text = ANSI_ESCAPE_PATTERN.sub("", text.removeprefix("\ufeff").replace("\x00", ""))
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding
