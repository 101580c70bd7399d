"""Detects runs of monospace lines that are code, and restores their indentation and blank lines."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from citewell_knowledge.parsers.layout.geometry import Span

_SYMBOL_PATTERN = re.compile(r"[{}=_/<>\[\]$|\\#]|\w\(|;$| --?[a-z]", re.MULTILINE)
_SENTENCE_END_PATTERN = re.compile(r"[^\W\d]{2}[.?!](?:\s|$)|。")
# Typewritten prose has fewer symbols per character.
_MIN_SYMBOL_DENSITY = 0.02
_MAX_INDENTATION = 80


def split_code_runs(lines: list[Span]) -> Iterator[tuple[bool, list[Span]]]:
    """Yield each run of `lines`, with whether it is a code block."""
    text_lines: list[Span] = []
    for is_monospace, group in groupby(lines, key=lambda line: line.is_monospace):
        run = list(group)
        if is_monospace and len(run) > 1 and not _is_prose("\n".join(line.text for line in run)):
            yield from ((False, text_lines), (True, run))
            text_lines = []
        else:
            text_lines += run
    yield False, text_lines


def format_code(lines: list[Span]) -> str:
    margin = min(line.left for line in lines)
    character_width = max(median((line.right - line.left) / len(line.text) for line in lines), 1)
    distances = [lower.top - upper.top for upper, lower in pairwise(lines)]
    line_height = min(distances)
    return "\n".join(
        "\n" * (distance > 1.6 * line_height)
        + " " * min(round((line.left - margin) / character_width), _MAX_INDENTATION)
        + line.text
        for line, distance in zip(lines, [0, *distances], strict=True)
    )


def _is_prose(text: str) -> bool:
    has_few_symbols = len(_SYMBOL_PATTERN.findall(text)) < _MIN_SYMBOL_DENSITY * len(text)
    return has_few_symbols and _SENTENCE_END_PATTERN.search(text) is not None
