"""Validates, renumbers and escapes citation markers such as [2], also in streamed text."""

import re
from collections.abc import Callable, Container

_OPENING_BRACKETS, _CLOSING_BRACKETS = "[【［", "]】］"
_LABEL_REGEX = (
    r"(?:source|passage|ref(?:erence)?|evidence|cit(?:e|ation)|doc(?:ument)?)s?|来源|资料|文档|引用"
)
_ITEM_REGEX = rf"(?:\^|#|(?:{_LABEL_REGEX})[\s:：]*)?\d{{1,3}}(?!\d)"
_SEPARATOR_REGEX = r"\s*(?:[-–,;，、；&和]|,? ?and)\s*"
_LOCATOR_REGEX = r"(?:†|[,，] *(?:pp?\.|pages? ))[^\[\]【】［］\n]*"
# The forms that models write: [2], [1, 3], [1 and 3], [1-3], [^2], [Source 2], [2, p. 4], 【2†source】.
_MARKER_PATTERN = re.compile(
    rf"[\[【［]\s*({_ITEM_REGEX}(?:{_SEPARATOR_REGEX}{_ITEM_REGEX})*)\s*(?:{_LOCATOR_REGEX})?[\]】］]",
    re.IGNORECASE,
)
# A line up to a code fence, which may follow a list marker and may be closed on the same line.
_CODE_FENCE_PATTERN = re.compile(r"[\s>*+\d.)-]*```(?:[^`]+```)?")
_NUMBER_RANGE_PATTERN = re.compile(r"(\d+)(?:\s*[-–]\s*(\d+))?")
_MAX_MARKER_LENGTH = 200
# A character after which a bracket in inline code is a subscript, as in `items[9]`.
_SUBSCRIPT_PREFIX_PATTERN = re.compile(r"[A-Za-z0-9_\])]")


class MarkerFilter:
    """Removes numbers outside `valid_numbers` from the markers in a text stream. Brackets in code are kept."""

    def __init__(
        self, valid_numbers: Container[int], renumber: Callable[[int], int] = int, marker_format: str = "[{}]"
    ) -> None:
        self._marker_format = marker_format
        self._valid_numbers = valid_numbers
        self._renumber = renumber
        self.cited_numbers: list[int] = []
        # Trailing spaces and the text from an unclosed bracket on, which may still become a marker.
        self._buffer = ""
        self._last_emitted_character = ""
        self._current_line = ""
        self._is_in_code_block = False

    def filter_text(self, text: str) -> str:
        """Consume the next `text` of the stream, and return the output that is final so far."""
        return "".join(map(self._process_character, text))

    def flush_buffer(self) -> str:
        """Return the remaining output at the end of the stream."""
        remainder, self._buffer = self._buffer, ""
        # A reply that is truncated at its token limit may end inside a marker.
        return re.sub(r"\s*[\[【［][\d\s,^-]*$", "", remainder).rstrip()

    def _process_character(self, character: str) -> str:
        self._buffer += character
        self._current_line = "" if character == "\n" else self._current_line + character
        if character == "`" and _CODE_FENCE_PATTERN.fullmatch(self._current_line):
            self._is_in_code_block = not self._is_in_code_block
        if character in _CLOSING_BRACKETS and not self._is_in_code_block:
            self._rewrite_trailing_marker()
        return self._pop_final_text()

    def _rewrite_trailing_marker(self) -> None:
        start = max(map(self._buffer.rfind, _OPENING_BRACKETS))
        marker = _MARKER_PATTERN.fullmatch(self._buffer, start) if start >= 0 else None
        if marker is None:
            return
        prefix = self._buffer[:start]
        is_in_inline_code = self._current_line.count("`") % 2
        if is_in_inline_code and _SUBSCRIPT_PREFIX_PATTERN.match(prefix[-1:] or self._last_emitted_character):
            return
        marker_numbers = dict.fromkeys(
            number
            for first, last in _NUMBER_RANGE_PATTERN.findall(marker[1])
            for number in range(int(first), int(last or first) + 1)
        )
        numbers = [self._renumber(number) for number in marker_numbers if number in self._valid_numbers]
        self.cited_numbers += [number for number in numbers if number not in self.cited_numbers]
        self._buffer = (
            prefix + "".join(map(self._marker_format.format, numbers)) if numbers else prefix.rstrip(" ")
        )

    def _pop_final_text(self) -> str:
        """Remove and return the start of the buffer that can no longer become part of a marker."""
        # An outer bracket stays buffered too, since removing a marker inside it can form another: [[9]9].
        unclosed_indexes: list[int] = []
        for index, character in enumerate(self._buffer):
            if character in _OPENING_BRACKETS:
                unclosed_indexes.append(index)
            elif character in _CLOSING_BRACKETS:
                unclosed_indexes = unclosed_indexes[:-1]
        marker_starts = (
            index for index in unclosed_indexes if len(self._buffer) - index <= _MAX_MARKER_LENGTH
        )
        final_text = self._buffer[: next(marker_starts, None)].rstrip(" ")
        self._buffer = self._buffer[len(final_text) :]
        self._last_emitted_character = final_text[-1:] or self._last_emitted_character
        return final_text


def renumber_markers(text: str, new_numbers: dict[int, int]) -> str:
    """Map the marker numbers in `text` through `new_numbers`, and remove those that it does not contain."""
    marker_filter = MarkerFilter(new_numbers, new_numbers.__getitem__)
    return marker_filter.filter_text(text) + marker_filter.flush_buffer()


def remove_markers(text: str) -> str:
    return renumber_markers(text, {})


def escape_markers(source_text: str) -> str:
    """Put the footnote marks of `source_text` in parentheses, so that they are not mistaken for citations."""

    def escape_marker(marker: re.Match[str]) -> str:
        is_subscript = re.search(r"[A-Za-z_]$", source_text[: marker.start()])
        return marker[0] if is_subscript else f"({marker[1]})"

    return _MARKER_PATTERN.sub(escape_marker, source_text)
