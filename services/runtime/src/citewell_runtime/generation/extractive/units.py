"""Cuts a unit that can be read alone from a hit and its neighbors: paragraphs, a list, code or table rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from citewell_contracts.knowledge.candidates import Neighbors
from citewell_contracts.knowledge.passages import Hit
from citewell_runtime.generation.extractive.structure import (
    Block,
    BlockKind,
    Span,
    split_blocks,
    split_sentences,
)

# A paragraph up to this length is quoted whole.
_PROSE_LENGTH = 480
# A shorter unit is extended with the text around it, up to this length.
_CONTEXT_LENGTH = 300
# A block that is shorter and does not end like a sentence is probably the title of what follows.
_MAX_TITLE_LENGTH = 60
# An excerpt that has less of the question may miss the answer, so the whole hit is quoted.
_MIN_EXCERPT_SCORE = 0.35
# The child segment that search matched is a weak hint of where the answer is.
_MATCHED_TEXT_BONUS = 0.15
_INTRODUCTION_ENDINGS = (":", "：", "?", "？")

# Returns the fraction of the question that a text contains.
TextScorer = Callable[[str], float]


@dataclass(frozen=True)
class Unit:
    """`parts` are consecutive pieces of `text`, and `decisive_span` is the sentence that matches best."""

    text: str
    parts: list[Block]
    decisive_span: Span
    # The segments that `parts` are from, starting with the hit.
    hits: list[Hit]


def build_unit(hit: Hit, neighbors: Neighbors, score_text: TextScorer, max_length: int) -> Unit:
    """Build the unit around the best sentence of `hit`, with at most `max_length` characters."""
    text, segments = _join_segments(hit, neighbors)
    hit_span = next(span for segment, span in segments if segment is hit)
    headings = {hit.title, *(hit.locator.headings or ())}
    all_blocks = split_blocks(text)
    blocks = [block for block in all_blocks if text[slice(*block.span)] not in headings] or all_blocks
    builder = _UnitBuilder(text, blocks, hit_span, max_length)
    matched_start = hit_span[0] + max(hit.text.find(hit.matched_text), 0)
    matched_span = (matched_start, matched_start + len(hit.matched_text))
    decisive_span = builder.find_decisive_sentence(score_text, matched_span)
    parts = builder.select_parts(decisive_span, score_text)
    other_hits = [
        segment
        for segment, span in segments
        if segment is not hit and any(_overlaps(span, part.span) for part in parts)
    ]
    return Unit(text, parts, decisive_span, [hit, *other_hits])


def _join_segments(hit: Hit, neighbors: Neighbors) -> tuple[str, list[tuple[Hit, Span]]]:
    """Join `hit` with the segments that adjoin it. A missing one, which may be disabled, ends the text."""
    entries = zip(neighbors.hits, neighbors.positions, strict=True)
    segments = {
        position.ordinal: (segment, position.gap)
        for segment, position in entries
        if segment.file_id == hit.file_id
    }
    ordinal = next(
        (key for key, (segment, _) in segments.items() if segment.source_uri == hit.source_uri), None
    )
    if ordinal is None:  # The file was replaced after the search.
        return hit.text, [(hit, (0, len(hit.text)))]
    segments[ordinal] = (hit, segments[ordinal][1])
    while ordinal - 1 in segments:
        ordinal -= 1
    text, spans = "", []
    while ordinal in segments:
        segment, gap = segments[ordinal]
        text += gap if text else ""
        spans.append((segment, (len(text), len(text) + len(segment.text))))
        text += segment.text
        ordinal += 1
    return text, spans


def _overlaps(span: Span, other_span: Span) -> bool:
    return span[0] < other_span[1] and other_span[0] < span[1]


class _UnitBuilder:
    def __init__(self, text: str, blocks: list[Block], hit_span: Span, max_length: int) -> None:
        self._text, self._blocks, self._hit_span, self._max_length = text, blocks, hit_span, max_length
        self._sentences = [span for block in blocks for span in split_sentences(text, block)]
        self._hit_sentences = [
            span for span in self._sentences if _overlaps(span, hit_span)
        ] or self._sentences
        self._span = (0, 0)

    def find_decisive_sentence(self, score_text: TextScorer, matched_span: Span) -> Span:
        """Return the hit's best sentence. The score of a question or a lead-in goes to the sentence after it."""
        scores, inherited_score = {}, 0.0
        for span in self._hit_sentences:
            sentence = self._text[slice(*span)]
            score = score_text(sentence) + _MATCHED_TEXT_BONUS * _overlaps(span, matched_span)
            is_introduction = sentence.endswith(_INTRODUCTION_ENDINGS) or self._is_title(
                self._find_block(span[0])
            )
            scores[span] = -1 if is_introduction else max(score, inherited_score)
            inherited_score = score if is_introduction else 0
        start, end = max(scores, key=scores.__getitem__)
        return start, min(end, start + self._max_length)

    def select_parts(self, decisive_span: Span, score_text: TextScorer) -> list[Block]:
        """Return the pieces of blocks that the unit consists of."""
        block_index = self._find_block(decisive_span[0])
        if self._blocks[block_index].kind is BlockKind.TABLE:
            return self._select_rows(block_index, decisive_span, score_text)
        self._span = decisive_span
        self._complete_block(block_index)
        self._add_sentences(_CONTEXT_LENGTH)
        if score_text(self._text[slice(*self._span)]) < _MIN_EXCERPT_SCORE:
            self._add_sentences(self._max_length)
        for offset in (self._span[1] - 1, self._span[0]):
            self._complete_block(self._find_block(offset))
        for index in self._iter_adjacent_blocks():
            if not self._is_title(index):
                self._try_extend(self._get_group_span(index), _CONTEXT_LENGTH)
        start, end = self._span
        return [
            Block(block.kind, (max(start, block.span[0]), min(end, block.span[1])))
            for block in self._blocks
            if _overlaps(block.span, self._span)
        ]

    def _select_rows(self, block_index: int, decisive_span: Span, score_text: TextScorer) -> list[Block]:
        """Return the hit's rows that match as well as the best one. The other rows describe other items."""
        best_score, length, parts = score_text(self._text[slice(*decisive_span)]), 0, []
        for span in self._hit_sentences:
            if _overlaps(span, decisive_span):
                span = decisive_span
            elif (
                not _overlaps(span, self._blocks[block_index].span)
                or score_text(self._text[slice(*span)]) < best_score
            ):
                continue
            length += span[1] - span[0]
            if span == decisive_span or length <= self._max_length:
                parts.append(Block(BlockKind.TABLE, span))
        return parts

    def _complete_block(self, index: int) -> None:
        """Add the rest of a block with its lead-in, or else the block alone, if that fits."""
        group_span = self._get_group_span(index)
        is_plain_prose = (
            self._blocks[index].kind is BlockKind.PROSE and group_span == self._blocks[index].span
        )
        max_length = _PROSE_LENGTH if is_plain_prose else self._max_length
        if not self._try_extend(group_span, max_length) and not is_plain_prose:
            self._try_extend((group_span[0], self._span[1]), max_length)

    def _add_sentences(self, max_length: int) -> None:
        """Add the hit's other sentences, nearest first. One that follows is nearer than one that precedes."""
        start, end = self._span
        for span in sorted(self._hit_sentences, key=lambda span: max(span[1] - end, 1.5 * (start - span[0]))):
            self._try_extend(span, max_length)

    def _is_title(self, index: int) -> bool:
        block = self._blocks[index]
        text = self._text[slice(*block.span)]
        return block.kind is BlockKind.PROSE and len(text) < _MAX_TITLE_LENGTH and text[-1].isalnum()

    def _iter_adjacent_blocks(self) -> Iterator[int]:
        yield from range(self._find_block(self._span[1] - 1) + 1, len(self._blocks))
        yield from reversed(range(self._find_block(self._span[0])))

    def _get_group_span(self, index: int) -> Span:
        """Return the span of a block with the block that introduces it, and the one that it introduces."""
        first_index = index - (index > 0 and self._introduces_next(index - 1))
        last_index = index + (index + 1 < len(self._blocks) and self._introduces_next(index))
        return self._blocks[first_index].span[0], self._blocks[last_index].span[1]

    def _introduces_next(self, index: int) -> bool:
        block, next_block = self._blocks[index : index + 2]
        if block.kind is BlockKind.PROSE and next_block.kind in (BlockKind.LIST, BlockKind.CODE):
            return True
        return self._text.endswith(_INTRODUCTION_ENDINGS, *block.span)

    def _find_block(self, offset: int) -> int:
        return next(index for index, block in enumerate(self._blocks) if offset < block.span[1])

    def _try_extend(self, span: Span, max_length: int) -> bool:
        start, end = min(span[0], self._span[0]), max(span[1], self._span[1])
        if fits := end - start <= min(max_length, self._max_length):
            self._span = (start, end)
        return fits
