"""Builds the segments that the writer stores. This is CPU-bound, so callers run large batches in a thread."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from citewell_common.text.links import strip_link_urls
from citewell_contracts.knowledge.passages import Locator
from citewell_knowledge.chunking import ChunkingOptions, chunk_document
from citewell_knowledge.index.terms import extract_segment_terms
from citewell_knowledge.parsers.document import Block, Document

Spans = Sequence[Sequence[int]]
"""The [start, end) offsets of each child segment in its segment's text."""


@dataclass(slots=True)
class PendingSegment:
    """A segment that is not stored yet. The fields are described on `Segment`."""

    text: str
    context: str
    children: Spans
    locator: dict[str, Any]
    terms: str
    digest: bytes
    start: int = 0
    gap: str = ""
    live: bool = True


@dataclass(frozen=True, slots=True)
class Source:
    """All segments of one file, memory or business record."""

    id: str
    revision_id: str
    segments: Sequence[PendingSegment]


def build_segment(
    text: str, context: str = "", children: Spans | None = None, locator: Locator | None = None
) -> PendingSegment:
    """Build one segment. Without `children`, it has a single child segment that spans all of `text`."""
    spans = [list(span) for span in children or [(0, len(text))]]
    locator_json = locator.model_dump(mode="json") if locator else {}
    digest = _compute_digest(f"{spans}\0{context}\0{text}")
    return PendingSegment(text, context, spans, locator_json, extract_segment_terms(context, text), digest)


def build_document_segments(
    document: Document, options: ChunkingOptions | None = None
) -> list[PendingSegment]:
    segments, previous_end = [], 0
    for chunk in chunk_document(document, options):
        segment = build_segment(chunk.text, chunk.context, chunk.children, chunk.locator)
        segment.start, segment.gap = chunk.span[0], document.text[previous_end : chunk.span[0]]
        previous_end = chunk.span[1]
        segments.append(segment)
    return segments


def build_text_document(text: str, locator: Locator | None = None) -> Document:
    """Convert plain `text` to a document with one block per paragraph."""
    paragraphs = filter(None, (paragraph.strip() for paragraph in text.split("\n\n")))
    blocks = [Block(text=paragraph, locator=locator or Locator()) for paragraph in paragraphs]
    return Document(blocks=blocks, provider="text")


def build_text_segments(text: str) -> list[PendingSegment]:
    """Chunk plain `text` of any length with the default options for files."""
    text = text.strip()
    if len(text) > ChunkingOptions.child_max or "\n\n" in text:
        return build_document_segments(build_text_document(text))
    # Fast path: most records and memories are one short paragraph, which the chunker would return unchanged.
    return [build_segment(text)] if text else []


def build_embedding_inputs(
    corpus_id: str, text: str, context: str, children: Spans
) -> list[tuple[bytes, str]]:
    """Return the digest and the embedding input of each child segment.

    The digest is the vector's cache key. It includes `corpus_id`, so no vector is reused across corpora.
    """
    prefix = f"{context}\n" if context else ""
    inputs = (prefix + text[start:end] for start, end in children)
    return [
        (_compute_digest(f"{corpus_id}\0{input_text}"), input_text)
        for input_text in map(strip_link_urls, inputs)
    ]


def _compute_digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
