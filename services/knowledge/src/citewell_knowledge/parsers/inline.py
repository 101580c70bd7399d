"""Joins the formatted runs of a paragraph into text that keeps links and superscripts, but not struck-out text."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from citewell_common.text.links import format_link

VerticalAlignment = Literal["baseline", "superscript", "subscript"]

# Ordinal suffixes and symbols cannot be mistaken for a part of the preceding number or word.
_UNMARKED_SUPERSCRIPT_PATTERN = re.compile(r"st|nd|rd|th|er|re|ère|ème|[^\w]*|[ºª]")
_SIMPLE_SUPERSCRIPT_PATTERN = re.compile(r"[-+−]?\w+(?:[.,–-]\w+)*[-+−]?")
MONOSPACE_FONT_PATTERN = re.compile(
    r"(?i)consol|courier|menlo|monaco|mono(?!type)|\bcode\b|(?:source|fira|cascadia)code|(?:cm|sf|tx)tt|nimbusmon"
)


class RunStyle(NamedTuple):
    url: str = ""
    alignment: VerticalAlignment = "baseline"
    is_struck: bool = False


class Run(NamedTuple):
    text: str
    style: RunStyle = RunStyle()


def apply_inline_tag(style: RunStyle, tag: str, url: str) -> RunStyle:
    """Return the style of the content of a `tag` element. `url` is its `href` attribute."""
    match tag:
        case "a":
            return style._replace(url=url)
        case "del" | "s" | "strike":
            return style._replace(is_struck=True)
        case "sup":
            return style._replace(alignment="superscript")
        case "sub":
            return style._replace(alignment="subscript")
    return style


def join_runs(runs: Iterable[Run]) -> str:
    """Return the text of `runs`, with links as `[label](url)` and superscripts as `^3`."""
    visible_runs = [run for run in _remove_struck_runs(runs) if run.text]
    aligned_runs: list[Run] = []
    needs_separator = False
    for alignment, group in groupby(visible_runs, key=lambda run: run.style.alignment):
        group_runs = list(group)
        text = "".join(run.text for run in group_runs)
        if needs_separator and text[0].isascii() and text[0].isalnum():
            aligned_runs.append(Run(" "))
        needs_separator = False
        if alignment == "superscript":
            marked_text = _format_superscript(text)
            needs_separator = marked_text != text and marked_text[-1].isalnum()
            group_runs = [Run(marked_text, group_runs[0].style)]
        elif alignment == "subscript" and text[0].isdigit() and _ends_with_digit(aligned_runs):
            aligned_runs.append(Run("_", group_runs[0].style))
        aligned_runs += group_runs
    parts: list[str] = []
    for url, group in groupby(aligned_runs, key=lambda run: run.style.url):
        label = "".join(run.text for run in group)
        parts.append(format_link(label, url) if url else label)
    return "".join(parts)


def _remove_struck_runs(runs: Iterable[Run]) -> Iterable[Run]:
    """Yield the runs that are not struck out, without doubling the space around a removed run."""
    follows_space, follows_struck_run = True, False
    for run in runs:
        if run.style.is_struck:
            follows_struck_run = True
            continue
        if follows_struck_run and follows_space:
            run = Run(run.text.lstrip(" "), run.style)
        if run.text:
            follows_space, follows_struck_run = run.text[-1].isspace(), False
            yield run


def _ends_with_digit(runs: list[Run]) -> bool:
    return bool(runs) and runs[-1].text[-1].isdigit()


def _format_superscript(text: str) -> str:
    content = text.strip()
    if _UNMARKED_SUPERSCRIPT_PATTERN.fullmatch(content):
        return text
    # A footnote mark in brackets would look like a citation marker in an answer.
    content = re.sub(r"\]\s*\[", ",", content).strip("[]")
    if not _SIMPLE_SUPERSCRIPT_PATTERN.fullmatch(content) and not re.fullmatch(r"\(.*\)", content):
        content = f"({content})"
    return f"^{content}{' ' * text[-1].isspace()}"
