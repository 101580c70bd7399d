"""Keeps disabled text disabled when a new revision chunks, labels or words it differently."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from citewell_common.text.sentences import find_sentence_ends
from citewell_knowledge.index.segments import PendingSegment
from citewell_knowledge.models.index import Segment
from citewell_knowledge.parsers.line_alignment import find_anchor_lines


class _Sentence(NamedTuple):
    # Lowercase, with whitespace collapsed.
    text: str
    # The digests of the segments that the sentence overlaps.
    digests: set[bytes]


def find_inherited_digests(
    old_segments: Sequence[Segment],
    new_segments: Sequence[PendingSegment],
    disabled_digests: set[bytes],
    *,
    is_edit: bool,
) -> set[bytes]:
    """Return the digests of the `new_segments` that repeat a sentence found only in disabled `old_segments`.

    If `is_edit` is true, a sentence that replaces a disabled one counts too. A segment that is unchanged
    keeps its state.
    """
    old_sentences, new_sentences = _split_sentences(old_segments), _split_sentences(new_segments)
    enabled_texts = {sentence.text for sentence in old_sentences if not sentence.digests & disabled_digests}
    disabled_texts = {sentence.text for sentence in old_sentences} - enabled_texts
    inheriting_sentences = [sentence for sentence in new_sentences if sentence.text in disabled_texts]
    if is_edit:
        for old_hunk, new_hunk in _iter_changed_hunks(old_sentences, new_sentences):
            if any(sentence.text in disabled_texts for sentence in old_hunk):
                inheriting_sentences += (
                    sentence for sentence in new_hunk if sentence.text not in enabled_texts
                )
    digests = {digest for sentence in inheriting_sentences for digest in sentence.digests}
    return digests - {segment.digest for segment in old_segments}


def _split_sentences(segments: Sequence[Segment] | Sequence[PendingSegment]) -> list[_Sentence]:
    """Split the joined text of `segments`, so that the result does not depend on their boundaries."""
    text, spans, offset = "".join(segment.gap + segment.text for segment in segments), [], 0
    for segment in segments:
        start = offset + len(segment.gap)
        offset = start + len(segment.text)
        spans.append((start, offset, segment.digest))
    line_ends = (match.end() for match in re.finditer("\n", text))
    sentences = []
    for start, end in pairwise(sorted({0, *find_sentence_ends(text), *line_ends, len(text)})):
        if words := text[start:end].casefold().split():
            first_index = bisect_right(spans, start, key=lambda span: span[1])
            end_index = bisect_left(spans, end, key=lambda span: span[0])
            sentences.append(_Sentence(" ".join(words), {span[2] for span in spans[first_index:end_index]}))
    return sentences


def _iter_changed_hunks(
    old_sentences: list[_Sentence], new_sentences: list[_Sentence]
) -> Iterator[tuple[list[_Sentence], list[_Sentence]]]:
    """Yield the old and the new sentences between each two consecutive sentences that both texts share."""
    anchors = find_anchor_lines([item.text for item in old_sentences], [item.text for item in new_sentences])
    bounds = [(-1, -1), *anchors, (len(old_sentences), len(new_sentences))]
    for (old_start, new_start), (old_end, new_end) in pairwise(bounds):
        yield old_sentences[old_start + 1 : old_end], new_sentences[new_start + 1 : new_end]
