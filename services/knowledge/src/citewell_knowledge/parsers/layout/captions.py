"""Attaches the caption above or below a table to that table."""

from citewell_knowledge.parsers.layout.flow import Element, Paragraph
from citewell_knowledge.parsers.rows import Row
from citewell_knowledge.parsers.table_labels import is_table_caption

_MAX_SUBTITLE_LENGTH = 200

# An element with its first and last page number.
PlacedElement = tuple[Element, tuple[int, int]]


def attach_captions(elements: list[PlacedElement]) -> list[PlacedElement]:
    """Return `elements` with each table's caption moved into its first row, which makes it a title row."""
    output: list[PlacedElement] = []
    attached_index = -1
    for index, (element, pages) in enumerate(elements):
        if index == attached_index:
            continue
        if isinstance(element, list):
            if count := _count_caption_paragraphs(output[-3:], pages[0]):
                element = [_build_title_row(output[-count:]), *element]
                del output[-count:]
            elif _count_caption_paragraphs(caption := elements[index + 1 : index + 2], pages[1]) and not any(
                isinstance(next_element, list) for next_element, _ in elements[index + 2 : index + 3]
            ):
                element, attached_index = [_build_title_row(caption), *element], index + 1
        output.append((element, pages))
    return output


def _count_caption_paragraphs(elements: list[PlacedElement], page_number: int) -> int:
    """Count the trailing `elements` that are a table's caption and its subtitles, such as a unit."""
    for count, (element, pages) in enumerate(reversed(elements), 1):
        if not isinstance(element, Paragraph) or pages[1] != page_number:
            break
        if is_table_caption(element.text):
            return count
        if len(element.text) > _MAX_SUBTITLE_LENGTH:
            break
    return 0


def _build_title_row(elements: list[PlacedElement]) -> Row:
    text = " ".join(element.text for element, _ in elements if isinstance(element, Paragraph))
    return Row([text], {"pages": elements[0][1]})
