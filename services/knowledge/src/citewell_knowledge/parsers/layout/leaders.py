"""Removes dot leaders, and converts rulings that are typed as characters."""

import re
from dataclasses import replace

from citewell_knowledge.parsers.layout.geometry import Page, Ruling, Span

_TYPED_RULING_PATTERN = re.compile(r"[-_=─━═+ ]{5,}")
_LEADER_PATTERN = re.compile(r"(?: ?[.·…]){4,} ?")
_CURRENCY_SIGNS = ("$", "€", "£", "¥")


def remove_leaders(page: Page) -> None:
    """Split the spans of `page` at leaders, and join each detached currency sign to its amount."""
    spans: list[Span] = []
    for span in page.spans:
        previous = spans[-1] if spans else None
        if _TYPED_RULING_PATTERN.fullmatch(span.text) and " - " not in span.text:
            page.rulings.append(Ruling(span.center_y, span.left, span.right))
        elif _LEADER_PATTERN.search(span.text):
            spans += _split_at_leaders(span)
        elif previous and previous.text in _CURRENCY_SIGNS and _is_amount_after(previous, span):
            spans[-1] = replace(span, text=previous.text + span.text, left=previous.left)
        else:
            spans.append(span)
    page.spans = spans


def _is_amount_after(sign: Span, span: Span) -> bool:
    is_adjacent = abs(sign.center_y - span.center_y) < 2 and 0 < span.left - sign.right < 8 * span.font_size
    return is_adjacent and (span.text[0].isdigit() or span.text[0] in "(-–—")


def _split_at_leaders(span: Span) -> list[Span]:
    """Return the texts between the leaders of `span`. Their positions are estimates."""
    texts = _LEADER_PATTERN.split(span.text)
    width = span.right - span.left
    advance = min(0.55 * span.font_size, 0.9 * width / max(1, sum(map(len, texts))))
    leader_width = (width - advance * sum(map(len, texts))) / (len(texts) - 1)
    parts, left = [], span.left
    for text in texts:
        if text.strip():
            parts.append(
                replace(span, text=text.strip(), left=left, right=left + advance * len(text), word_gaps=[])
            )
        left += advance * len(text) + leader_width
    return parts
