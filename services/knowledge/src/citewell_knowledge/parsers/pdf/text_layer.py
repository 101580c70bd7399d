"""Measures the text layer of a PDF page.

Querying PDFium for the box of every character would dominate the parsing time. A line is therefore measured
by its first and last character, and word by word only if it may contain a gap.
"""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from citewell_knowledge.parsers.inline import MONOSPACE_FONT_PATTERN
from citewell_knowledge.parsers.layout.geometry import Box, Interval, Span, rotate_box

# PDFium reports both a hyphen at a line break and a glyph without a Unicode mapping as U+FFFE.
_LINE_PATTERN = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?\ufffe?")
_WORD_PATTERN = re.compile(r"\S+")
# TeX draws an accent separately from its letter, and PDFium extracts it at the end of the line.
_DETACHED_ACCENT_PATTERN = re.compile(r"[¨´¸ˆˇ˘˜](?<!\S.)")
_ADJACENT_NUMBERS_PATTERN = re.compile(r"\d%? [-(]?\d")
_BOLD_FONT_NAME_PATTERN = re.compile(rb"(?i)bold|black|heavy|demi|-medi|cmbx|sfbx")
# The widest gap within a span.
MAX_SPACE_EMS = 0.95
# The mean advance width of a character in prose.
_MEAN_ADVANCE_EMS = 0.53

# Takes (left, right, y), and returns whether a vertical ruling lies between `left` and `right` at `y`.
RulingPredicate = Callable[[float, float, float], bool]


class TextRange(NamedTuple):
    """A part of a line, with its character indexes."""

    start: int
    end: int
    span: Span


class _FontStyle(NamedTuple):
    is_bold: bool
    is_monospace: bool


@lru_cache(256)
def _classify_font(name: bytes) -> _FontStyle:
    return _FontStyle(
        bool(_BOLD_FONT_NAME_PATTERN.search(name)),
        bool(MONOSPACE_FONT_PATTERN.search(name.decode("latin-1"))),
    )


class TextLayer:
    def __init__(self, text_page: Any) -> None:
        self._handle = text_page.raw
        # Output buffers that are reused for all PDFium calls.
        self._rect, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._coordinates = [ctypes.c_double() for _ in range(4)]
        self._font_name = ctypes.create_string_buffer(128)
        # Offsets in `text` equal PDFium's character indexes.
        self.text = _DETACHED_ACCENT_PATTERN.sub(" ", self._read_text())
        self._line_ranges = [match.span() for match in _LINE_PATTERN.finditer(self.text)]
        sampled_ranges = self._line_ranges[:: len(self._line_ranges) // 20 + 1]
        length_by_rotation: Counter[int] = Counter()
        for start, end in sampled_ranges:
            length_by_rotation[round(self._get_rotation(start)) % 4] += end - start
        # The dominant rotation of the text.
        self.quarter_turns = length_by_rotation.most_common(1)[0][0] if length_by_rotation else 0

    def extract_ranges(self, has_ruling_between: RulingPredicate | None) -> tuple[list[TextRange], list[str]]:
        """Return the ranges in drawing order, and the lines that do not have the dominant rotation."""
        ranges: list[TextRange] = []
        rotated_lines: list[str] = []
        for start, end in self._line_ranges:
            if abs((self._get_rotation(start) - self.quarter_turns + 2) % 4 - 2) > 0.15:
                rotated_lines.append(self.text[start:end])
            else:
                ranges += self._split_line(start, end, has_ruling_between)
        return ranges, rotated_lines

    def get_origin(self, index: int) -> tuple[float, float]:
        """Return the start of the baseline of the character at `index`."""
        x, y, _, _ = self._coordinates
        pdfium.FPDFText_GetCharOrigin(self._handle, index, x, y)
        return rotate_box((x.value, y.value, x.value, y.value), self.quarter_turns)[::2]

    def get_font_size(self, index: int) -> float:
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._handle, index, matrix)
        font_size = abs(pdfium.FPDFText_GetFontSize(self._handle, index)) * math.hypot(matrix.c, matrix.d)
        if font_size > 2:
            return float(font_size)
        # The declared size of a bitmap font is unrelated to the size of its glyphs.
        _, _, top, bottom = self.get_character_box(index)
        return max(bottom - top, 0.5)

    def _read_text(self) -> str:
        character_count = max(0, pdfium.FPDFText_CountChars(self._handle))
        buffer = (ctypes.c_ushort * (2 * character_count + 1))()
        written_count = pdfium.FPDFText_GetText(self._handle, 0, character_count, buffer)
        text = bytes(buffer)[: 2 * character_count].decode("utf-16-le", "surrogatepass")
        if written_count - 1 == character_count == len(text):
            return text
        # The offsets do not match PDFium's indexes, so read the characters one by one.
        code_points = (pdfium.FPDFText_GetUnicode(self._handle, i) for i in range(character_count))
        return "".join(
            chr(code_point) if 2 < code_point < 0x110000 else "\ufffe" for code_point in code_points
        )

    def _get_rotation(self, index: int) -> float:
        """Return the rotation of the character at `index`, in quarter turns."""
        pdfium.FPDFText_GetMatrix(self._handle, index, self._matrix)
        return math.atan2(self._matrix.b, self._matrix.a) / (math.pi / 2)

    def get_character_box(self, index: int) -> Box:
        """Return (left, right, top, bottom) of the character at `index`."""
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self._handle, index, rect)
        return rotate_box((rect.left, rect.bottom, rect.right, rect.top), self.quarter_turns)

    def _get_font_style(self, index: int) -> _FontStyle:
        self._font_name.value = b""
        pdfium.FPDFText_GetFontInfo(self._handle, index, self._font_name, len(self._font_name), None)
        return _classify_font(self._font_name.value)

    def _build_span(self, start: int, end: int) -> Span:
        first_box, last_box = self.get_character_box(start), self.get_character_box(end - 1)
        # Sample the font in the middle, because a leading bullet or footnote marker often has another size.
        middle = (start + end) // 2
        while self.text[middle].isspace():
            middle -= 1
        font_size, baseline = self.get_font_size(middle), self.get_origin(middle)[1]
        # A short span may have a superscript or subscript in the middle.
        if last_box[3] - last_box[2] < 0.9 * (first_box[3] - first_box[2]) and end - start < 12:
            font_size, baseline = max(
                (font_size, baseline), (self.get_font_size(start), self.get_origin(start)[1])
            )
        style = self._get_font_style(middle)
        is_bold = style.is_bold and self._get_font_style(end - 1).is_bold
        is_monospace = style.is_monospace and all(
            self._get_font_style(i).is_monospace for i in (start, end - 1)
        )
        left, right = min(first_box[0], last_box[0]), max(first_box[1], last_box[1])
        top, bottom = baseline - 0.8 * font_size, baseline + 0.2 * font_size
        return Span(
            self.text[start:end], left, right, top, bottom, font_size, is_bold, is_monospace=is_monospace
        )

    def _split_line(
        self, start: int, end: int, has_ruling_between: RulingPredicate | None
    ) -> Iterator[TextRange]:
        """Split a line at wide gaps and vertical rulings."""
        line = self._build_span(start, end)
        crosses_ruling = has_ruling_between is not None and has_ruling_between(
            line.left, line.right, line.center_y
        )
        if not crosses_ruling and self._is_gapless(line, start, end):
            yield TextRange(start, end, line)
            return
        word_gaps: list[Interval] = []
        span_start, previous_end = start, None
        for word in _WORD_PATTERN.finditer(self.text, start, end):
            if previous_end is not None:
                left_box, right_box = (
                    self.get_character_box(previous_end - 1),
                    self.get_character_box(word.start()),
                )
                gap = (
                    right_box[0] - left_box[1] if right_box[0] >= left_box[0] else left_box[0] - right_box[1]
                )
                is_cell_boundary = (
                    crosses_ruling
                    and has_ruling_between
                    and has_ruling_between(left_box[1] - 1, right_box[0] + 1, line.center_y)
                )
                if (
                    is_cell_boundary
                    or gap > MAX_SPACE_EMS * line.font_size
                    or abs(left_box[3] - right_box[3]) > line.font_size
                ):
                    span = self._build_span(span_start, previous_end)
                    span.word_gaps, word_gaps = word_gaps, []
                    yield TextRange(span_start, previous_end, span)
                    span_start = word.start()
                else:
                    word_gaps.append((left_box[1], max(left_box[1], right_box[0])))
            previous_end = word.end()
        span = line if span_start == start else self._build_span(span_start, end)
        span.word_gaps = word_gaps
        yield TextRange(span_start, end, span)

    def _is_gapless(self, line: Span, start: int, end: int) -> bool:
        """Return whether cheap checks rule out a wide gap in `line`."""
        expected_width = _MEAN_ADVANCE_EMS * line.font_size * (end - start)
        if line.right - line.left > expected_width or _ADJACENT_NUMBERS_PATTERN.search(line.text):
            return False
        # PDFium returns one rectangle for each separately drawn part of the line.
        rect_count = pdfium.FPDFText_CountRects(self._handle, start, end - start)
        if rect_count > 8:
            return False
        boxes = []
        for i in range(rect_count if rect_count > 1 else 0):
            pdfium.FPDFText_GetRect(self._handle, i, *self._coordinates)
            left, top, right, bottom = (coordinate.value for coordinate in self._coordinates)
            boxes.append(rotate_box((left, bottom, right, top), self.quarter_turns))
        return all(
            -line.font_size < next_box[0] - box[1] < MAX_SPACE_EMS * line.font_size
            for box, next_box in pairwise(boxes)
        )
