"""Formats a unit as Markdown, under its heading and with its decisive sentence in bold."""

import re

from citewell_runtime.generation.extractive.structure import (
    FENCE_PATTERN,
    LIST_MARKER_PATTERN,
    Block,
    BlockKind,
)
from citewell_runtime.generation.extractive.units import Unit
from citewell_runtime.generation.markers import escape_markers

_MAX_HEADING_LENGTH = 100
_MARKUP_PATTERN = re.compile(
    # Inline code and URLs stay as they are.
    r"(`[^`\n]+`|https?://[^\s<\[`]+)"
    # An image would load a remote address, and a tag would be rendered.
    r"|(?<=!)\[|<(?=[A-Za-z/!])"
    # These characters would vanish, as in 10*20*30, 5~10~15, __init__, \\server and "> 50 kg".
    r"|\*(?=\S)|(?<=\S)\*|~(?=[^~]*~)|(?<=~)~|(?<![^\W_])_(?=\S)|\\(?=[!-/:-@\[-`{-~\0])|^>|^#(?=#* )",
    re.MULTILINE,
)
# Stands for `**` until the text is escaped. Stored text has no NUL.
_BOLD_PLACEHOLDER = "\0"


def format_heading(parts: list[str], label: str = "") -> str:
    """Return a heading line for the path `parts`. If it is too long, its outer levels are dropped."""
    parts = list(dict.fromkeys(" ".join(part.split()) for part in parts if part))
    while len(parts) > 1 and len(" > ".join(parts)) > _MAX_HEADING_LENGTH:
        parts.pop(0)
    heading = f"{' > '.join(parts)[:_MAX_HEADING_LENGTH]} {label and f'({label})'}".strip()
    return f"### {escape_markdown(heading)}\n\n" if heading else ""


def format_unit(unit: Unit, table_header: str = "") -> str:
    """Return the text of `unit`, ready for citation markers to be appended."""
    if all(part.kind is BlockKind.TABLE for part in unit.parts):
        rows = "\n".join(_format_part(unit, part) for part in unit.parts)
        return f"{escape_markdown(table_header)}\n\n{rows} " if table_header else f"{rows} "
    body = "\n\n".join(_format_part(unit, part) for part in unit.parts)
    return body + ("\n\n" if unit.parts[-1].kind is BlockKind.CODE else " ")


def _format_part(unit: Unit, part: Block) -> str:
    (start, end), (decisive_start, decisive_end) = part.span, unit.decisive_span
    text = unit.text[start:end]
    if part.kind is BlockKind.CODE:
        return _fence_code(text)
    if part.kind is BlockKind.TABLE:
        return "\n".join(f"- {escape_markdown(row)}" for row in text.split("\n"))
    is_whole_unit = len(unit.parts) == 1 and part.span == unit.decisive_span
    if is_whole_unit or not start <= decisive_start < end:
        return escape_markdown(text)
    sentence, remainder = unit.text[decisive_start:decisive_end], unit.text[decisive_end:end]
    # Markdown ends bold text after punctuation only if a space follows.
    separator = " " if remainder[:1].strip() else ""
    marked_sentence = "\n".join(map(_mark_line, sentence.split("\n")))
    return escape_markdown(
        f"{unit.text[start:decisive_start]}{marked_sentence}{separator}{remainder}"
    ).replace(_BOLD_PLACEHOLDER, "**")


def _mark_line(line: str) -> str:
    marker = LIST_MARKER_PATTERN.match(line)
    content = line[marker.end() if marker else 0 :].strip()
    return line.replace(content, _BOLD_PLACEHOLDER + content + _BOLD_PLACEHOLDER, 1) if content else line


def _fence_code(code: str) -> str:
    """Add the fence that is missing if `code` is only part of a block."""
    first_line, last_line = code.partition("\n")[0], code.rpartition("\n")[2]
    opening = FENCE_PATTERN.fullmatch(first_line)
    closing = FENCE_PATTERN.fullmatch(last_line) if "\n" in code else None
    fence = match[1] if (match := opening or closing) else "```"
    return "\n".join(filter(None, ("" if opening else fence, code, "" if closing else fence)))


def escape_markdown(text: str) -> str:
    """Return Markdown that displays `text` unchanged, with its links, lists and inline code."""
    return _MARKUP_PATTERN.sub(lambda match: match[1] or f"\\{match[0]}", escape_markers(text))
