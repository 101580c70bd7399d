"""Converts the node tree of a `DoclingDocument` to blocks."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Literal

from docling_core.types.doc import (
    ContentLayer,
    DocItem,
    DoclingDocument,
    GroupItem,
    InlineGroup,
    ListItem,
    NodeItem,
    PictureItem,
    RichTableCell,
    SectionHeaderItem,
    TableData,
    TableItem,
    TextItem,
    TitleItem,
)
from docling_core.types.doc.labels import DocItemLabel, GroupLabel

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder, LocatorFields
from citewell_knowledge.parsers.characters import to_single_line
from citewell_knowledge.parsers.office.placeholders import Placeholders
from citewell_knowledge.parsers.rows import MAX_LABEL_LENGTH, Row
from citewell_knowledge.parsers.table_labels import is_table_caption
from citewell_knowledge.parsers.tables import add_table, format_row

_CHECKBOX_PREFIXES = {DocItemLabel.CHECKBOX_SELECTED: "☒ ", DocItemLabel.CHECKBOX_UNSELECTED: "☐ "}
_EQUATION_PATTERN = re.compile("<eq>(.*?)</eq>")


class DoclingTreeWalker:
    def __init__(
        self,
        builder: DocumentBuilder,
        document: DoclingDocument,
        locator_field: Literal["pages", "slides"] | None = None,
        placeholders: Placeholders | None = None,
    ) -> None:
        self._placeholders = placeholders
        self._builder = builder
        self._document = document
        self._locator_field = locator_field
        self._locator: LocatorFields = {}
        self._slide_title = ""

    def add_blocks(self) -> None:
        """Add all visible content of the document to the builder."""
        nodes = self._get_visible_children(self._document.body)
        if self._locator_field != "slides":
            self._add_nodes(nodes, 0)
            return
        for node in nodes:
            if isinstance(node, GroupItem) and node.name.startswith("slide-"):
                self._add_slide(node)
            else:
                self._add_node(node, 0)

    def _add_slide(self, slide: GroupItem) -> None:
        slide_number = int(slide.name.removeprefix("slide-")) + 1
        self._locator = {"slides": (slide_number, slide_number)}
        self._builder.close_sections()
        nodes = self._get_visible_children(slide)
        titles = (node.text for node in nodes if isinstance(node, TitleItem))
        self._slide_title = self._extract_placeholders(next(titles, ""))
        self._add_nodes(sorted(nodes, key=lambda node: not isinstance(node, TitleItem)), 0)

    def _get_visible_children(self, node: NodeItem) -> list[NodeItem]:
        return [child for ref in node.children if self._is_visible(child := ref.resolve(self._document))]

    def _is_visible(self, node: NodeItem) -> bool:
        """Include footnotes and speaker notes. Exclude page headers and footers, hidden text and comments."""
        if isinstance(node, GroupItem):
            return node.label != GroupLabel.COMMENT_SECTION
        if node.content_layer == ContentLayer.NOTES and self._locator_field == "slides":
            return True
        return node.content_layer == ContentLayer.BODY or (
            _has_label(node, DocItemLabel.FOOTNOTE) and node.content_layer != ContentLayer.INVISIBLE
        )

    def _add_nodes(self, nodes: list[NodeItem], list_depth: int) -> None:
        """Add the sibling `nodes`. The caption next to a table or chart is added as a part of it."""
        caption_indexes: dict[int, int] = {}
        for i, node in enumerate(nodes):
            if not isinstance(node, TableItem) and not _get_chart_data(node):
                continue
            for neighbor_index in (i - 1, i + 1):
                is_available = 0 <= neighbor_index < len(nodes) and neighbor_index != caption_indexes.get(
                    i - 2
                )
                if is_available and self._is_caption(nodes[neighbor_index], node):
                    caption_indexes[i] = neighbor_index
                    break
        skipped_indexes = set(caption_indexes.values())
        for i, node in enumerate(nodes):
            if i in caption_indexes:
                self._add_node(node, list_depth, self._flatten_node(nodes[caption_indexes[i]]))
            elif i not in skipped_indexes:
                self._add_node(node, list_depth)

    def _is_caption(self, node: NodeItem, captioned_node: NodeItem) -> bool:
        if isinstance(captioned_node, PictureItem):
            return any(ref.cref == node.self_ref for ref in captioned_node.captions)
        if not isinstance(node, TextItem | InlineGroup) or isinstance(node, TitleItem | SectionHeaderItem):
            return False
        return is_table_caption(self._extract_text(node)[0].strip())

    def _add_node(self, node: NodeItem, list_depth: int, caption: str = "") -> None:
        if self._locator_field == "pages" and isinstance(node, DocItem) and node.prov:
            self._locator = {"pages": (node.prov[0].page_no, node.prov[-1].page_no)}
        text, children = self._extract_text(node)
        text = self._extract_placeholders(text)
        if isinstance(node, TitleItem | SectionHeaderItem):
            self._builder.add_heading(
                text, node.level if isinstance(node, SectionHeaderItem) else 0, self._locator
            )
        elif isinstance(node, ListItem) and text.strip():
            marker = node.marker if node.enumerated and node.marker else "-"
            item_text = f"{'  ' * list_depth}{marker} {to_single_line(text)}"
            self._builder.add_block(item_text, self._locator, "item")
            list_depth += 1
        elif _has_label(node, DocItemLabel.CODE):
            self._builder.add_code(text, self._locator)
        else:
            self._builder.add_block(text, self._locator)
        if isinstance(node, TableItem):
            captions = [
                self._flatten_node(child) for child in children if _has_label(child, DocItemLabel.CAPTION)
            ]
            self._add_table(node.data, " ".join([caption, *captions]).strip())
            children = []
        elif chart_data := _get_chart_data(node):
            self._add_chart(chart_data, caption)
        if self._placeholders:
            self._placeholders.add_pending_content(self._locator)
        self._add_nodes(children, list_depth)

    def _extract_placeholders(self, text: str) -> str:
        return self._placeholders.extract_from_text(text) if self._placeholders else text

    def _extract_text(self, node: NodeItem) -> tuple[str, list[NodeItem]]:
        """Return the node's text, joined from its inline formatting runs, and its remaining children."""
        children = self._get_visible_children(node)
        if isinstance(node, InlineGroup):
            runs = [
                self._extract_text(child) for child in children if isinstance(child, TextItem | InlineGroup)
            ]
            other_children = [child for child in children if not isinstance(child, TextItem | InlineGroup)]
            nested_children = [child for _, run_children in runs for child in run_children]
            return "".join(text for text, _ in runs), nested_children + other_children
        if not isinstance(node, TextItem):
            return "", children
        if not node.text and children and isinstance(children[0], InlineGroup):
            text, nested_children = self._extract_text(children[0])
            return text, nested_children + children[1:]
        return _CHECKBOX_PREFIXES.get(node.label, "") + _EQUATION_PATTERN.sub(r"$\1$", node.text), children

    def _add_chart(self, table: TableData, title: str) -> None:
        header, *rows = self._iter_rows(table)
        # As the label of the category column, the title is a part of every record.
        label = ", ".join(filter(None, [title or self._slide_title, header.cells[0]]))
        is_label_usable = 0 < len(label) <= MAX_LABEL_LENGTH
        first_label = label if is_label_usable else header.cells[0] or "Category"
        header = header._replace(cells=[first_label, *header.cells[1:]], is_marked_header=True)
        add_table(self._builder, [Row(["" if is_label_usable else title], self._locator), header, *rows])

    def _add_table(self, table: TableData, caption: str) -> None:
        caption = self._extract_placeholders(caption)
        cells = table.table_cells
        # A table with one cell is only a border around regular content.
        if len(cells) == 1 and isinstance(cells[0], RichTableCell):
            self._builder.add_block(caption, self._locator)
            self._add_node(cells[0].ref.resolve(self._document), 0)
        else:
            add_table(self._builder, chain([Row([caption], self._locator)], self._iter_rows(table)))

    def _iter_rows(self, table: TableData) -> Iterator[Row]:
        limits.CELL_LIMIT.check_value(table.num_rows * table.num_cols)
        grid = [[""] * table.num_cols for _ in range(table.num_rows)]
        merged_columns: list[set[int]] = [set() for _ in grid]
        for cell in table.table_cells:
            text = self._extract_placeholders(
                self._flatten_node(cell.ref.resolve(self._document))
                if isinstance(cell, RichTableCell)
                else cell.text
            )
            columns = range(cell.start_col_offset_idx, min(cell.end_col_offset_idx, table.num_cols))
            for row_index in range(cell.start_row_offset_idx, min(cell.end_row_offset_idx, table.num_rows)):
                grid[row_index][columns.start : columns.stop] = [text] * len(columns)
                merged_columns[row_index].update(columns[1:])
        for i, cells in enumerate(grid):
            yield Row(cells, {**self._locator, "rows": (i + 1, i + 1)}, False, frozenset(merged_columns[i]))

    def _flatten_node(self, node: NodeItem) -> str:
        """Return all text in a cell as one line, including nested tables."""
        if isinstance(node, TableItem):
            return "; ".join(filter(None, map(format_row, self._iter_rows(node.data))))
        text, children = self._extract_text(node)
        return " ".join(filter(None, [text, *map(self._flatten_node, children)]))


def _get_chart_data(node: NodeItem) -> TableData | None:
    if isinstance(node, PictureItem) and node.meta and node.meta.tabular_chart:
        table = node.meta.tabular_chart.chart_data
        return table if table.num_rows and table.num_cols else None
    return None


def _has_label(node: NodeItem, label: DocItemLabel) -> bool:
    # The base class `NodeItem` has no label.
    return getattr(node, "label", None) == label
