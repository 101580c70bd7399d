"""Groups a document's children into parent chunks, and computes the context and locator of each chunk."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from citewell_common.text.links import strip_link_urls
from citewell_contracts.knowledge.passages import Locator
from citewell_knowledge.chunking.masking import MaskedText
from citewell_knowledge.chunking.packing import pack_children, split_at_anchors
from citewell_knowledge.chunking.splitting import TextRange, split_into_units
from citewell_knowledge.parsers.document import TABLE_KINDS, Block, Document

DEFAULT_SHEET_NAME_PATTERN = re.compile(r"(?:sheet|tabelle|feuil|hoja|лист|工作表) ?\d*", re.IGNORECASE)
_MAX_CONTEXT_LINE_LENGTH = 300


@dataclass(frozen=True)
class ChunkingOptions:
    """Sizes are in code points, without the URLs of links. The field names are keys of a revision's stored options."""

    child_size: int = 200
    child_max: int = 300
    children_per_parent: int = 3

    def __post_init__(self) -> None:
        if not 0 < self.child_size <= self.child_max or self.children_per_parent < 1:
            raise ValueError(
                f"Expected 0 < child_size <= child_max and children_per_parent >= 1, but got {self}."
            )


@dataclass(frozen=True, slots=True)
class Chunk:
    """A parent chunk. `span` is the range of `text` in the document's text, and `children` are ranges in `text`."""

    text: str
    # The title, heading path, and table header or list lead-in. It is indexed with `text`, and may be empty.
    context: str
    children: list[TextRange]
    locator: Locator
    span: TextRange


def chunk_document(document: Document, options: ChunkingOptions | None = None) -> list[Chunk]:
    """Split `document` in linear time, so that each non-whitespace character is in exactly one child."""
    chunker = _Chunker(document, options or ChunkingOptions())
    return [
        chunker.build_chunk(children)
        for section in chunker.iter_sections()
        for children in chunker.iter_parents(section)
    ]


class _Chunker:
    def __init__(self, document: Document, options: ChunkingOptions) -> None:
        self._options = options
        self._text = document.text
        self._masked_text = MaskedText(self._text)
        self._title = document.metadata.title
        self._blocks = document.blocks
        self._block_offsets = document.compute_block_offsets()
        self._lead_in_indexes = _find_lead_ins(self._blocks)
        self._newline_offsets = [match.start() for match in re.finditer("\n", self._text)]

    def iter_sections(self) -> Iterator[range]:
        """Yield the index ranges of consecutive blocks that may share a parent."""
        page_boundaries = self._find_page_boundaries()
        boundaries = [
            i
            for i, pair in enumerate(pairwise(self._blocks), 1)
            if i in page_boundaries or _is_section_boundary(*pair)
        ]
        return (range(*bounds) for bounds in pairwise([0, *boundaries, len(self._blocks)]))

    def iter_parents(self, section: range) -> Iterator[list[TextRange]]:
        """Yield the children of each parent. The children of a paragraph share a parent if they fit in one."""
        max_children = self._options.children_per_parent
        parent: list[TextRange] = []
        for children in filter(None, map(self._unmask_children, self._iter_child_groups(section))):
            if parent and len(parent) + len(children) > max_children:
                yield parent
                parent = []
            parent_count = ceil(len(children) / max_children)
            boundaries = [ceil(len(children) * i / parent_count) for i in range(parent_count)]
            yield from (children[start:end] for start, end in pairwise(boundaries))
            parent += children[boundaries[-1] :]
        if parent:
            yield parent

    def build_chunk(self, children: list[TextRange]) -> Chunk:
        start, end = children[0][0], children[-1][1]
        block_indexes = range(
            bisect_right(self._block_offsets, start) - 1, bisect_left(self._block_offsets, end)
        )
        # Keep the indentation of a nested list item or a line of code.
        if self._blocks[block_indexes[0]].kind in ("item", "code"):
            indentation_start = start
            while indentation_start and self._text[indentation_start - 1] in " \t":
                indentation_start -= 1
            if not indentation_start or self._text[indentation_start - 1] == "\n":
                start = indentation_start
        text = self._text[start:end]
        return Chunk(
            text=text,
            context=self._build_context(block_indexes, text if len(children) == 1 else ""),
            children=[(child_start - start, child_end - start) for child_start, child_end in children],
            locator=self._build_locator(block_indexes, start, end),
            span=(start, end),
        )

    def _find_page_boundaries(self) -> set[int]:
        """Return the index of each block that follows a page with at least `child_size` code points.

        A shorter page, or one that ends with a heading, is merged with the next page.
        """
        pages = [block.locator.pages and block.locator.pages[0] for block in self._blocks]
        page_starts = [
            i for i, (previous_page, page) in enumerate(pairwise(pages), 1) if previous_page != page
        ]
        return {
            start
            for previous_start, start in pairwise([0, *page_starts])
            if self._block_offsets[start] - self._block_offsets[previous_start] >= self._options.child_size
            and self._blocks[start - 1].kind != "heading"
        }

    def _iter_child_groups(self, section: range) -> Iterator[list[TextRange]]:
        """Yield groups of children that should share a parent, as ranges in the masked text."""
        target_size = self._options.child_size
        parent_size = target_size * self._options.children_per_parent
        pending_units: list[TextRange] = []
        has_pending_body = False
        starts = [
            i for i in section if i == section[0] or not _continues_structure(*self._blocks[i - 1 : i + 1])
        ]
        for start, end in pairwise([*starts, section.stop]):
            units = [unit for i in range(start, end) for unit in self._split_block(i)]
            if not units:
                continue
            is_heading = self._blocks[start].kind == "heading"
            is_structure = self._blocks[end - 1].kind in ("item", "code")
            if is_structure and has_pending_body and units[-1][1] - pending_units[0][0] > parent_size:
                yield from self._pack_units(pending_units, is_structure=False)
                pending_units = []
            pending_units += units
            has_pending_body = not is_heading
            # Short blocks accumulate until a block nearly fills a child or the section ends.
            if units[-1][1] - units[0][0] >= 0.75 * target_size and not is_heading:
                yield from self._pack_units(pending_units, is_structure=is_structure)
                pending_units, has_pending_body = [], False
        if pending_units:
            yield from self._pack_units(pending_units, is_structure=False)

    def _split_block(self, block_index: int) -> list[TextRange]:
        """Return the units of a block, as ranges in the masked text."""
        block, max_size = self._blocks[block_index], self._options.child_max
        offset = self._masked_text.to_masked_offset(self._block_offsets[block_index])
        end_offset = self._masked_text.to_masked_offset(self._block_offsets[block_index] + len(block.text))
        text = self._masked_text.text[offset:end_offset]
        is_prose = block.kind == "paragraph" or (block.kind != "code" and len(text) > max_size)
        is_prose = is_prose and not (block.kind in TABLE_KINDS and " | " in text)
        units = split_into_units(text, self._options.child_size, max_size, split_sentences=is_prose)
        return [(offset + start, offset + end) for start, end in units]

    def _pack_units(self, units: list[TextRange], *, is_structure: bool) -> Iterator[list[TextRange]]:
        """Yield groups of children. A list or code block gets larger children if it then fits in one parent."""
        target_size, max_size = self._options.child_size, self._options.child_max
        for unit_group in split_at_anchors(self._masked_text.text, units, 3 * target_size):
            children = pack_children(unit_group, target_size, max_size)
            if is_structure and len(children) > self._options.children_per_parent:
                larger_children = pack_children(unit_group, max_size, max_size)
                if len(larger_children) <= self._options.children_per_parent:
                    children = larger_children
            yield children

    def _unmask_children(self, masked_children: list[TextRange]) -> list[TextRange]:
        children = []
        for masked_child in masked_children:
            start, end = map(self._masked_text.to_original_offset, masked_child)
            # If a label is longer than a child, its whole link is in the previous child.
            if text := self._text[start:end].lstrip():
                children.append((end - len(text), end))
        return children

    def _build_context(self, block_indexes: range, excluded_text: str) -> str:
        """Return the heading path, and the table header or list lead-in, without lines of `excluded_text`."""
        block = self._blocks[block_indexes[-1]]
        sheet = block.locator.sheet
        custom_sheet_name = sheet if sheet and not DEFAULT_SHEET_NAME_PATTERN.fullmatch(sheet) else None
        parts = dict.fromkeys([self._title, custom_sheet_name, *(block.locator.headings or ())])
        excluded_lines = excluded_text.split("\n")
        path = " > ".join(part for part in parts if part and part not in excluded_lines)
        header = "" if block.header in excluded_lines else block.header
        if (lead_in_index := self._lead_in_indexes.get(block_indexes[0])) is not None:
            lead_in = self._blocks[lead_in_index].text[-10 * _MAX_CONTEXT_LINE_LENGTH :]
            header = " ".join(strip_link_urls(lead_in).split())[-_MAX_CONTEXT_LINE_LENGTH:]
        return f"{path[-_MAX_CONTEXT_LINE_LENGTH:]}\n{header[:_MAX_CONTEXT_LINE_LENGTH]}".strip()

    def _build_locator(self, block_indexes: range, start: int, end: int) -> Locator:
        """Return the last block's locator, with each range extended to cover all of `block_indexes`."""
        locators = [self._blocks[i].locator for i in block_indexes]
        ranges_by_field = {
            "pages": [locator.pages for locator in locators if locator.pages],
            "rows": [locator.rows for locator in locators if locator.rows],
            "paragraphs": [locator.paragraphs for locator in locators if locator.paragraphs],
            "slides": [locator.slides for locator in locators if locator.slides],
            "lines": [locator.lines for locator in locators if locator.lines],
        }
        merged_ranges = {
            field: (min(first for first, _ in ranges), max(last for _, last in ranges))
            for field, ranges in ranges_by_field.items()
            if ranges
        }
        if "lines" in merged_ranges:
            first_line, last_line = merged_ranges["lines"]
            first_line = self._find_source_line(block_indexes[0], start) or first_line
            last_line = self._find_source_line(block_indexes[-1], end - 1) or last_line
            merged_ranges["lines"] = (first_line, max(first_line, last_line))
        return locators[-1].model_copy(update=merged_ranges)

    def _find_source_line(self, block_index: int, offset: int) -> int | None:
        """Return the source line number of `offset`, or None if the block's line breaks differ from the source."""
        block, start = self._blocks[block_index], self._block_offsets[block_index]
        first_line, line, last_line = (
            bisect_left(self._newline_offsets, position)
            for position in (start, offset, start + len(block.text))
        )
        source_lines = block.locator.lines
        if source_lines and source_lines[1] - source_lines[0] == last_line - first_line:
            return source_lines[0] + line - first_line
        # The fences of a source file's block are not in the file.
        if (
            source_lines
            and block.kind == "code"
            and source_lines[1] - source_lines[0] == last_line - first_line - 2
        ):
            return min(max(source_lines[0] + line - first_line - 1, source_lines[0]), source_lines[1])
        return None


def _continues_structure(block: Block, next_block: Block) -> bool:
    """Return whether both blocks are in one list or code block, including the paragraph that introduces it."""
    return next_block.kind in ("item", "code") and block.kind in ("paragraph", "item", "code")


def _find_lead_ins(blocks: list[Block]) -> dict[int, int]:
    """Map the index of each list item to the index of the paragraph that introduces its list with a colon."""
    lead_in_indexes: dict[int, int] = {}
    lead_in_index = None
    for i, block in enumerate(blocks):
        if block.kind not in ("item", "code") or block.locator.slides != blocks[i - 1].locator.slides:
            lead_in_index = i if block.kind == "paragraph" and block.text.endswith((":", "：")) else None
        elif block.kind == "item" and lead_in_index is not None:
            lead_in_indexes[i] = lead_in_index
    return lead_in_indexes


def _is_section_boundary(block: Block, next_block: Block) -> bool:
    """Return whether a parent must end between `block` and `next_block`."""
    locator, next_locator = block.locator, next_block.locator
    if (locator.sheet, locator.slides) != (next_locator.sheet, next_locator.slides):
        return True
    if block.kind == "heading":
        # A heading stays with the content below it, which may start with a subheading.
        return next_block.kind == "heading" and len(next_locator.headings or ()) <= len(
            locator.headings or ()
        )
    if next_block.kind in ("heading", "header") or locator.headings != next_locator.headings:
        return True
    return (block.kind in TABLE_KINDS) != (next_block.kind in TABLE_KINDS)
