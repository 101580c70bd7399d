"""Splits the text of consecutive segments into blocks, and blocks into sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from citewell_common.text.sentences import find_sentence_ends

# The [start, end) offsets of a part of the text.
Span = tuple[int, int]

FENCE_PATTERN = re.compile(r"^ *(```+|~~~+).*$", re.MULTILINE)
LIST_MARKER_PATTERN = re.compile(r" *(?:(?:[-*•]|\d+[.)]) +|[（(][一二三四五六七八九十\d]+[)）])")
_PARAGRAPH_PATTERN = re.compile(r"[^\n]*\S[^\n]*(?:\n[^\n]*\S[^\n]*)*")
# A single line break is line wrapping, unless a list item or a table row starts there.
_LINE_START_PATTERN = re.compile(rf"\n(?={LIST_MARKER_PATTERN.pattern}|[^\n]* \| )")


class BlockKind(Enum):
    PROSE = auto()
    LIST = auto()
    CODE = auto()
    TABLE = auto()


@dataclass(frozen=True)
class Block:
    kind: BlockKind
    span: Span


def split_blocks(text: str) -> list[Block]:
    """Split `text` at blank lines outside code. It may start or end inside a code block."""
    blocks: list[Block] = []
    offset = 0
    for code_span in [*_find_code_spans(text), None]:
        for paragraph in _PARAGRAPH_PATTERN.finditer(text, offset, code_span[0] if code_span else len(text)):
            kind = _classify_paragraph(paragraph[0])
            if kind is BlockKind.LIST and blocks and blocks[-1].kind is kind:
                blocks[-1] = Block(kind, (blocks[-1].span[0], paragraph.end()))
            else:
                blocks.append(Block(kind, paragraph.span()))
        if code_span:
            blocks.append(Block(BlockKind.CODE, code_span))
            offset = code_span[1]
    return blocks


def split_sentences(text: str, block: Block) -> list[Span]:
    """Return the sentences of prose and lists, and the lines of code and tables."""
    start, end = block.span
    block_text = text[start:end]
    if block.kind in (BlockKind.CODE, BlockKind.TABLE):
        cuts = {match.end() for match in re.finditer("\n", block_text)}
    else:
        cuts = {match.end() for match in _LINE_START_PATTERN.finditer(block_text)}
        cuts.update(
            offset
            for offset in find_sentence_ends(block_text)
            # The period of a list number ends no sentence.
            if not re.fullmatch(r" *\d+\.", block_text[:offset].rpartition("\n")[2])
        )
    spans = []
    for first, last in pairwise(sorted({0, len(block_text), *cuts})):
        sentence = block_text[first:last]
        if sentence.strip():
            # Indentation is kept at the start of a line, where it gives a list's nesting.
            is_line_start = first == 0 or block_text[first - 1] == "\n"
            skipped_length = 0 if is_line_start else len(sentence) - len(sentence.lstrip())
            spans.append((start + first + skipped_length, start + first + len(sentence.rstrip())))
    return spans


def _classify_paragraph(paragraph: str) -> BlockKind:
    if LIST_MARKER_PATTERN.match(paragraph):
        return BlockKind.LIST
    return BlockKind.TABLE if all(" | " in line for line in paragraph.split("\n")) else BlockKind.PROSE


def _find_code_spans(text: str) -> Iterator[Span]:
    opening_fence = None
    for index, fence in enumerate(FENCE_PATTERN.finditer(text)):
        if opening_fence:
            if fence[0].strip() == opening_fence[1]:
                yield opening_fence.start(), fence.end()
                opening_fence = None
        # Only an opening fence follows a blank line, so any other first fence closes an earlier block.
        elif index == 0 and fence.start() and not text.endswith("\n\n", 0, fence.start()):
            yield 0, fence.end()
        else:
            opening_fence = fence
    if opening_fence:
        yield opening_fence.start(), len(text)
