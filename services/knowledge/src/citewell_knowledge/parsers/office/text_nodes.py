"""Writes the meaning of run formatting into the XML text, because Docling reports it only for some runs."""

from typing import Any, Literal, NamedTuple

from citewell_knowledge.parsers.inline import Run, RunStyle, join_runs

_PLAIN_STYLE = RunStyle()


class TextNode(NamedTuple):
    element: Any
    style: RunStyle
    attribute_name: Literal["text", "tail"] = "text"


def rewrite_text_nodes(nodes: list[TextNode]) -> None:
    """Replace the text of the adjacent `nodes` with their joined runs, unless they are all plain."""
    if all(node.style == _PLAIN_STYLE for node in nodes):
        return
    runs = [Run(getattr(node.element, node.attribute_name) or "", node.style) for node in nodes]
    # Docling detects code by font, so the text goes into the run whose font is most typical.
    target_index = max(range(len(runs)), key=lambda i: (not runs[i].style.is_struck, len(runs[i].text)))
    for i, node in enumerate(nodes):
        setattr(node.element, node.attribute_name, join_runs(runs) if i == target_index else "")
