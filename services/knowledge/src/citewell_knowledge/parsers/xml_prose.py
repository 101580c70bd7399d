"""Extracts the text of an XML element with inline markup, such as that of XHTML, DocBook, DITA or JATS."""

from collections.abc import Iterator
from typing import Any

from citewell_knowledge.parsers.inline import Run, RunStyle, apply_inline_tag, join_runs

_HTML_TAGS = {"superscript": "sup", "subscript": "sub", "line-through": "del"}


def get_local_name(name: str) -> str:
    return name.rpartition("}")[2]


def extract_prose(element: Any) -> str:
    return join_runs(_iter_runs(element, RunStyle()))


def _iter_runs(element: Any, style: RunStyle) -> Iterator[Run]:
    previous_text = element.text or ""
    yield Run(previous_text, style)
    for child in element:
        tag = get_local_name(child.tag).lower()
        url = next((value for name, value in child.items() if get_local_name(name) in ("href", "url")), "")
        child_style = apply_inline_tag(style, "a" if url else _HTML_TAGS.get(tag, tag), url)
        runs = list(_iter_runs(child, child_style))
        text, tail = "".join(run.text for run in runs), child.tail or ""
        # Without a schema, it is unknown whether markup separates words. Joined digits would be a wrong number.
        is_on_baseline = child_style.alignment == style.alignment
        yield Run(" " * (is_on_baseline and text[:1].isalnum() and previous_text[-1:].isalnum()), style)
        yield from runs
        yield Run(" " * (is_on_baseline and tail[:1].isdigit() and text[-1:].isdigit()) + tail, style)
        previous_text = tail or text
