"""Terminal output. Control characters are replaced, so that documents cannot inject escape sequences."""

import os
import re
import sys
import textwrap

_CONTROL_CHARACTERS_PATTERN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def sanitize_text(text: str) -> str:
    return _CONTROL_CHARACTERS_PATTERN.sub("\ufffd", text.replace("\r\n", "\n"))


def print_text(text: str = "", *, bold: bool = False, indent: int = 0) -> None:
    text = textwrap.indent(sanitize_text(text), " " * indent)
    use_bold = bold and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\x1b[1m{text}\x1b[0m" if use_bold else text, flush=True)


def print_stderr(text: str) -> None:
    print(sanitize_text(text), file=sys.stderr, flush=True)


def print_bytes(content: bytes) -> None:
    """Write `content` unchanged to standard output, followed by a newline."""
    sys.stdout.buffer.write(content + b"\n")
    sys.stdout.buffer.flush()


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
