"""A parser's output: blocks of text in reading order, each with its location in the original file.

The field names of these models are the keys of stored parse artifacts, so they must not change.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Literal, Self

from pydantic import BaseModel

from citewell_contracts.knowledge.passages import Locator
from citewell_contracts.wire import FileMetadataValue
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.characters import normalize_text
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.line_alignment import align_lines

# In a table, `header` is the first row, a `record` has a column label before each cell, and a `row` has none.
BlockKind = Literal["heading", "paragraph", "item", "code", "header", "row", "record"]
TABLE_KINDS: frozenset[BlockKind] = frozenset({"header", "row", "record"})
CELL_SEPARATOR = " | "
# Increment this in a release whose parsers extract more. Files with a lower version are reported as outdated.
PARSER_VERSION = 2


class RowLayout(BaseModel, frozen=True):
    """What table queries need, besides a row's text, to recover its cells."""

    # Set on the first row of a table: the label of each column, or an empty list if there is no header.
    labels: list[str] | None = None
    # The column index of each part of the text, unless they are 0, 1, 2 and so on. Empty in a further header row.
    cell_columns: list[int] | None = None
    # By column index: the text and the stored value of each spreadsheet cell whose format changes its value.
    stored_values: dict[int, tuple[str, str]] | None = None


class Block(BaseModel, frozen=True):
    text: str
    kind: BlockKind = "paragraph"
    locator: Locator
    # Context that is not in `text`: the table's header for a `row`, and the table's title for a `record`.
    header: str = ""
    layout: RowLayout | None = None


class Metadata(BaseModel, frozen=True):
    title: str | None = None
    author: str | None = None
    url: str | None = None
    page_count: int | None = None
    encoding: str | None = None
    # Front matter, mail headers and document properties. Build it with `properties.build_metadata`.
    properties: dict[str, FileMetadataValue] = {}

    def to_file_metadata(self) -> dict[str, FileMetadataValue]:
        """Return the entries that the document contributes to its file's `metadata`."""
        url = self.url if self.url and self.url.lower().startswith(("http://", "https://")) else None
        fields = {"title": self.title, "author": self.author, "url": url}
        return {name: value for name, value in fields.items() if value} | self.properties


class ParseWarning(BaseModel, frozen=True):
    """Content that was not extracted. `code` is stable; `detail` gives a remedy and contains no document text."""

    code: str
    detail: str
    locator: Locator = Locator()


class PendingPicture(BaseModel, frozen=True):
    """A picture for a vision model. Its description is inserted before the block at `block_index`."""

    block_index: int
    locator: Locator
    jpeg_base64: str


class Document(BaseModel, frozen=True):
    blocks: list[Block]
    provider: str
    metadata: Metadata = Metadata()
    ocr_pages: list[int] = []
    warnings: list[ParseWarning] = []
    parser_version: int = 1
    # The delimiter of a CSV file.
    delimiter: str = ""
    # Empty in a stored artifact.
    pictures: list[PendingPicture] = []

    @cached_property
    def text(self) -> str:
        """The extracted text, which users can view and edit."""
        return "".join(separator + block.text for separator, block in self._iter_blocks_with_separators())

    def compute_block_offsets(self) -> list[int]:
        """Return the start offset of each block in `text`."""
        offsets, end = [], 0
        for separator, block in self._iter_blocks_with_separators():
            offsets.append(end + len(separator))
            end = offsets[-1] + len(block.text)
        return offsets

    def replace_text(self, text: str) -> Self:
        """Return a copy whose blocks contain `text`. Raise `ParseError` if it is empty or exceeds a limit.

        An unchanged block keeps its locator. New text gets the locator of the block that it replaces or follows.
        """
        return type(self)(
            blocks=_build_edited_blocks(self.blocks, text),
            provider=self.provider,
            metadata=self.metadata,
            ocr_pages=self.ocr_pages,
            warnings=self.warnings,
            parser_version=self.parser_version,
            delimiter=self.delimiter,
        )

    def to_bytes(self) -> bytes:
        """Serialize the document as a JSON parse artifact."""
        return self.model_dump_json(exclude_defaults=True).encode()

    @classmethod
    def from_bytes(cls, artifact: bytes) -> Self:
        return cls.model_validate_json(artifact)

    def _iter_blocks_with_separators(self) -> Iterator[tuple[str, Block]]:
        previous_kind: BlockKind | None = None
        for block in self.blocks:
            is_same_table = previous_kind in TABLE_KINDS and block.kind in ("row", "record")
            is_same_list = previous_kind == block.kind == "item"
            yield ("" if previous_kind is None else "\n" if is_same_table or is_same_list else "\n\n"), block
            previous_kind = block.kind


def _build_edited_blocks(blocks: list[Block], text: str) -> list[Block]:
    limits.CHARACTER_LIMIT.check_value(len(text))
    old_lines = [
        (line.rstrip(), block_index)
        for block_index, block in enumerate(blocks)
        for line in block.text.split("\n")
        if line.strip()
    ]
    new_lines = normalize_text(text).split("\n")
    nonblank_indexes = [index for index, line in enumerate(new_lines) if line.strip()]
    if not nonblank_indexes:
        raise ParseError("NO_TEXT", "The edited text is empty. Delete or disable the file instead.")
    old_indexes = align_lines(
        [line for line, _ in old_lines], [new_lines[index].rstrip() for index in nonblank_indexes]
    )

    # Each run is [block index, first new line, last new line], and becomes one block.
    runs: list[list[int]] = []
    for new_index, old_index in zip(nonblank_indexes, old_indexes, strict=True):
        block_index = old_lines[old_index][1]
        if (
            runs
            and runs[-1][0] == block_index
            and _can_continue_block(blocks[block_index], new_index - runs[-1][2])
        ):
            runs[-1][2] = new_index
        else:
            runs.append([block_index, new_index, new_index])
    limits.BLOCK_LIMIT.check_value(len(runs))
    edited_blocks: list[Block] = []
    for block_index, group in groupby(runs, key=lambda run: run[0]):
        block = blocks[block_index]
        texts = ["\n".join(new_lines[first : last + 1]).rstrip() for _, first, last in group]
        replacements = [_replace_block_text(block, text) for text in texts]
        edited_blocks += (
            _filter_stored_values(block, replacements) if _get_stored_values(block) else replacements
        )
    return edited_blocks


def _get_stored_values(block: Block) -> dict[int, tuple[str, str]]:
    return (block.layout and block.layout.stored_values) or {}


def _filter_stored_values(row: Block, replacements: list[Block]) -> Iterator[Block]:
    """Keep the stored values of unedited cells. The replacement most similar to `row` is it; the others are new."""
    old_parts = set(row.text.split(CELL_SEPARATOR))
    edited_row = max(replacements, key=lambda block: len(old_parts & set(block.text.split(CELL_SEPARATOR))))
    for block in replacements:
        parts = old_parts.intersection(block.text.split(CELL_SEPARATOR)) if block is edited_row else set()
        cells = {part.rpartition(": ")[2] for part in parts}
        values = {i: entry for i, entry in _get_stored_values(row).items() if entry[0] in cells}
        layout = block.layout and block.layout.model_copy(update={"stored_values": values or None})
        yield block.model_copy(update={"layout": layout})


def _can_continue_block(block: Block, line_distance: int) -> bool:
    """Return whether a line continues `block`. A blank line ends it, unless the block already contained one."""
    return (line_distance == 1 or "\n\n" in block.text) and not _get_stored_values(block)


def _replace_block_text(block: Block, text: str) -> Block:
    if text == block.text:
        return block
    # Prose that is inserted below a heading must not become a heading.
    is_prose = block.kind == "heading" and (
        len(text) > 2 * len(block.text) + 20 or text.endswith((".", "。"))
    )
    # The labels of an edited header could contain text that the edit removed.
    layout = None if block.kind == "header" and block.text not in text.split("\n") else block.layout
    return block.model_copy(
        update={"text": text, "kind": "paragraph" if is_prose else block.kind, "layout": layout}
    )
