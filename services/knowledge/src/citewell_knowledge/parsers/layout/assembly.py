"""Assembles pages into blocks: detects headings, dehyphenates words and joins text across page breaks."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace

from citewell_knowledge.parsers.builder import DocumentBuilder, LocatorFields
from citewell_knowledge.parsers.characters import is_unspaced_script
from citewell_knowledge.parsers.layout.captions import attach_captions
from citewell_knowledge.parsers.layout.columns import split_into_regions
from citewell_knowledge.parsers.layout.flow import (
    CHECK_BOXES,
    SENTENCE_TERMINATORS,
    Element,
    Paragraph,
    iter_elements,
)
from citewell_knowledge.parsers.layout.geometry import (
    BULLETS,
    LINE_END_HYPHEN,
    Page,
    Picture,
    Span,
    unwrap_lines,
)
from citewell_knowledge.parsers.layout.headers_footers import remove_headers_footers
from citewell_knowledge.parsers.rows import Row, is_header_above_numbers
from citewell_knowledge.parsers.table_labels import CAPTION_PATTERN
from citewell_knowledge.parsers.tables import add_table

# The first and last page number.
PageRange = tuple[int, int]

_HEADING_NUMBER_PATTERN = re.compile(r"(\d{1,2}|[A-Z](?=\.\d))((?:\.\d{1,2})*)[.、]?\s*[^\W\d]")
# One pattern for each heading level, outermost first.
_CHINESE_HEADING_NUMBERS = tuple(
    map(re.compile, (r"第.{1,4}[章节]", r"[一二三四五六七八九十]+、", r"[（(][一二三四五六七八九十]+[）)]"))
)
_TWO_LETTERS_PATTERN = re.compile(r"[^\W\d_]{2}")
_SENTENCE_BREAK_PATTERN = re.compile(r"(?<=[^\W\d]{2}[.!?])\s+(?=[^a-z])|(?<=[。！？])(?![”）])")
_WORD_PATTERN = re.compile(r"\w+(?:-\w+)*")
_TRAILING_WORD_PATTERN = re.compile(r"\w*$")
_LEADING_WORD_PATTERN = re.compile(r"\w*")
# A rotated line that occurs on at least this many pages is a watermark.
_MIN_WATERMARK_PAGES = 3


def add_pages(builder: DocumentBuilder, pages: list[Page]) -> None:
    body_font_size = _find_body_font_size(pages)
    remove_headers_footers(pages, body_font_size)
    vocabulary = _build_vocabulary(pages)
    pictures = deque((page.number, picture) for page in pages for picture in page.pictures)
    for element, page_range in attach_captions(_join_elements(pages, body_font_size)):
        while pictures and _is_picture_before(*pictures[0], element, page_range[0]):
            pictures.popleft()[1].add_blocks()
        locator = {"pages": page_range}
        if isinstance(element, list):
            add_table(builder, _dehyphenate_rows(element, vocabulary))
        elif element.is_code:
            builder.add_code(element.text, locator)
        elif (level := _detect_heading_level(element, body_font_size)) is not None:
            builder.add_heading(_dehyphenate_text(element.text, vocabulary), level, locator)
        elif element.text[:1] in BULLETS:
            builder.add_block(
                "- " + _dehyphenate_text(element.text[1:], vocabulary).lstrip(), locator, "item"
            )
        else:
            is_item = element.text.startswith(CHECK_BOXES)
            builder.add_block(
                _dehyphenate_text(element.text, vocabulary), locator, "item" if is_item else "paragraph"
            )
    for _, picture in pictures:
        picture.add_blocks()


def _is_picture_before(picture_page: int, picture: Picture, element: Element, element_page: int) -> bool:
    if picture_page != element_page:
        return picture_page < element_page
    return isinstance(element, Paragraph) and element.top > picture.top and element.right > picture.left


def add_picture_text(builder: DocumentBuilder, spans: list[Span], locator: LocatorFields) -> None:
    """Add the paragraphs and tables of a picture. Its titles do not open sections of the document."""
    vocabulary = _build_vocabulary([Page(1, 0, 0, spans)])
    for region in split_into_regions(spans, ()):
        for element in iter_elements(region, ()):
            if isinstance(element, list):
                rows = [row._replace(locator=locator) for row in element]
                add_table(builder, _dehyphenate_rows(rows, vocabulary))
            else:
                builder.add_block(_dehyphenate_text(element.text, vocabulary), locator)


def _dehyphenate_rows(rows: list[Row], vocabulary: set[str]) -> list[Row]:
    return [row._replace(cells=[_dehyphenate_text(cell, vocabulary) for cell in row.cells]) for row in rows]


def _find_body_font_size(pages: list[Page]) -> float:
    """Return the font size that has the most characters."""
    character_counts: Counter[float] = Counter()
    for page in pages:
        for span in page.spans:
            character_counts[round(span.font_size, 1)] += len(span.text)
    return max(character_counts, key=character_counts.__getitem__, default=10)


def _build_vocabulary(pages: list[Page]) -> set[str]:
    """Return the document's words in lowercase, including hyphenated compounds."""
    # Deduplicating the tokens first shortens the input of the regular expression.
    tokens = set(" ".join(span.text for page in pages for span in page.spans).lower().split())
    return set(_WORD_PATTERN.findall(" ".join(tokens)))


def _iter_page_elements(pages: list[Page]) -> Iterator[tuple[Element, int, bool]]:
    """Yield each element with its page number, and whether it is the first in its column or page."""
    page_counts = Counter(line for page in pages for line in set(page.rotated_lines))
    for page in pages:
        for region in split_into_regions(page.spans, page.rulings):
            for i, element in enumerate(iter_elements(region, page.rulings)):
                if isinstance(element, list):
                    element = [row._replace(locator={"pages": (page.number, page.number)}) for row in element]
                yield element, page.number, i == 0
        if lines := [line for line in page.rotated_lines if page_counts[line] < _MIN_WATERMARK_PAGES]:
            yield Paragraph(" ".join(lines), 0, False, len(lines)), page.number, False


def _join_elements(pages: list[Page], body_font_size: float) -> list[tuple[Element, PageRange]]:
    """Return all elements, after joining the paragraphs and tables that continue in the next column or page."""
    elements: list[tuple[Element, PageRange]] = []
    for element, page_number, starts_region in _iter_page_elements(pages):
        index = _find_predecessor_index(elements, element)
        previous, (first_page, last_page) = elements[index] if elements and starts_region else (None, (0, 0))
        if (
            isinstance(previous, list)
            and isinstance(element, list)
            and last_page == page_number - 1
            and _is_table_continuation(previous, element)
        ):
            previous += element
            elements[index] = (previous, (first_page, page_number))
        elif (
            isinstance(previous, Paragraph)
            and isinstance(element, Paragraph)
            and _is_paragraph_continuation(previous, element, body_font_size)
        ):
            paragraphs = _join_paragraphs(previous, (first_page, last_page), element, page_number)
            footnotes = elements[index + 1 :]
            elements[index:] = sorted(paragraphs + footnotes, key=lambda entry: entry[1][1])
        else:
            elements.append((element, (page_number, page_number)))
    return elements


def _find_predecessor_index(elements: list[tuple[Element, PageRange]], next_element: Element) -> int:
    """Find the element that `next_element` may continue, skipping footnotes and captions in a smaller font."""
    if isinstance(next_element, Paragraph):
        for index in range(len(elements) - 1, max(len(elements) - 8, -1), -1):
            element = elements[index][0]
            if not isinstance(element, Paragraph) or element.font_size > 0.93 * next_element.font_size:
                return index
    return len(elements) - 1


def _is_table_continuation(previous_rows: list[Row], rows: list[Row]) -> bool:
    if len(previous_rows[0].cells) != len(rows[0].cells):
        return False
    repeats_header = previous_rows[0].cells == rows[0].cells
    return (
        repeats_header
        or len(rows) < 2
        or not (all(rows[0].cells) and is_header_above_numbers(rows[0], rows[1]))
    )


def _is_paragraph_continuation(previous: Paragraph, current: Paragraph, body_font_size: float) -> bool:
    if previous.is_code or current.is_code or previous.text.endswith(SENTENCE_TERMINATORS):
        return False
    if abs(previous.font_size - current.font_size) > 0.08 * previous.font_size:
        return False
    if any(_detect_heading_level(paragraph, body_font_size) is not None for paragraph in (previous, current)):
        return False
    first_character = current.text[0]
    if first_character in BULLETS:
        return False
    return first_character.islower() or (
        previous.line_count > 1 and (is_unspaced_script(first_character) or current.line_count > 1)
    )


def _join_paragraphs(
    previous: Paragraph, previous_pages: PageRange, current: Paragraph, page_number: int
) -> list[tuple[Element, PageRange]]:
    """Join two parts of a paragraph. Across a page break, only the sentence that spans it gets both pages."""
    if previous_pages[1] == page_number:
        text, line_count = (
            unwrap_lines([previous.text, current.text]),
            previous.line_count + current.line_count,
        )
        return [(replace(previous, text=text, line_count=line_count), previous_pages)]
    start = max((match.end() for match in _SENTENCE_BREAK_PATTERN.finditer(previous.text)), default=0)
    end = match.end() if (match := _SENTENCE_BREAK_PATTERN.search(current.text)) else len(current.text)
    sentence_pages = (previous_pages[1] if start else previous_pages[0], page_number)
    parts = [
        (previous.text[:start], previous_pages),
        (unwrap_lines([previous.text[start:], current.text[:end]]), sentence_pages),
        (current.text[end:], (page_number, page_number)),
    ]
    # A line count of 4 keeps the parts from being detected as headings.
    return [
        (Paragraph(text.strip(), current.font_size, False, 4), pages) for text, pages in parts if text.strip()
    ]


def _detect_heading_level(paragraph: Paragraph, body_font_size: float) -> float | None:
    """Return None for body text. A larger font gives a lower level, and the numbering depth breaks ties."""
    text, font_size = paragraph.text, paragraph.font_size
    if paragraph.line_count > 3 or len(text) > 160 or text.endswith(tuple(".,;。，；")) or text[0] in BULLETS:
        return None
    chinese_depth = next(
        (i for i, pattern in enumerate(_CHINESE_HEADING_NUMBERS) if len(text) < 60 and pattern.match(text)),
        None,
    )
    is_emphasized = font_size > 1.14 * body_font_size or (
        paragraph.is_bold and font_size > 0.95 * body_font_size and paragraph.line_count < 3
    )
    if (
        not (is_emphasized or chinese_depth is not None)
        or CAPTION_PATTERN.match(text)
        or text.startswith(CHECK_BOXES)
        or not _TWO_LETTERS_PATTERN.search(text)
    ):
        return None
    number = _HEADING_NUMBER_PATTERN.match(text)
    depth = chinese_depth if chinese_depth is not None else 3 + number[2].count(".") if number else 3
    return depth / 10 - round(font_size * 2)


def _dehyphenate_text(text: str, vocabulary: set[str]) -> str:
    """Rejoin words that were split at a line break, but keep the hyphen in `self-locking` and `KX-1187`."""
    if LINE_END_HYPHEN not in text:
        return text
    fragments = text.split(LINE_END_HYPHEN)
    output = fragments[:1]
    for fragment in fragments[1:]:
        left_match, right_match = (
            _TRAILING_WORD_PATTERN.search(output[-1][-30:]),
            _LEADING_WORD_PATTERN.match(fragment),
        )
        left, right = (left_match[0] if left_match else ""), (right_match[0] if right_match else "")
        output += ["-" if _should_keep_hyphen(left, right, vocabulary) else "", fragment]
    return "".join(output)


def _should_keep_hyphen(left: str, right: str, vocabulary: set[str]) -> bool:
    if (left + right).lower() in vocabulary:
        return False
    is_split_word = left.isalpha() and right.isalpha() and right.islower() and not left[1:].isupper()
    return not is_split_word or f"{left}-{right}".lower() in vocabulary
