"""Shortens a long query for the embedding model, whose time grows with every token."""

import re
from collections import Counter

from citewell_common.text.analysis import extract_index_terms

# About 350 tokens, in any script.
MAX_EMBEDDED_BYTES = 1500
# A sentence, or up to 200 characters of a longer one.
_SENTENCE_PATTERN = re.compile(
    r"\S.{0,199}?(?:[.?!](?=\s)|[。？！]|$)|\S.{0,199}(?<!\w)|\S.{0,199}", re.MULTILINE
)


def select_embedded_text(query: str) -> str:
    """Return `query`, or if it exceeds `MAX_EMBEDDED_BYTES`, its most distinctive sentences in their order.

    A pasted text states its request in a question, or at its start or end, so those sentences come first.
    """
    if len(query.encode()) <= MAX_EMBEDDED_BYTES:
        return query
    sentences = list(dict.fromkeys(_SENTENCE_PATTERN.findall(query)))
    terms = [set(extract_index_terms(sentence).split()) for sentence in sentences]
    sentence_counts = Counter(term for sentence_terms in terms for term in sentence_terms)

    def get_priority(index: int) -> tuple[bool, bool, float]:
        distinctiveness = sum(1 / sentence_counts[term] for term in terms[index]) / (len(terms[index]) + 2)
        return index in (0, len(sentences) - 1), sentences[index].endswith(("?", "？")), distinctiveness

    selected_indices, remaining_bytes = [], MAX_EMBEDDED_BYTES
    for index in sorted(range(len(sentences)), key=get_priority, reverse=True):
        if (size := len(sentences[index].encode()) + 1) <= remaining_bytes:
            selected_indices.append(index)
            remaining_bytes -= size
    return " ".join(sentences[index] for index in sorted(selected_indices))
