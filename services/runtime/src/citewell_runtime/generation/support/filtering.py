"""Replaces the citation markers of unsupported sentences in a text stream."""

import re

from citewell_common.text.sentences import find_sentence_ends
from citewell_runtime.generation.markers import MarkerFilter
from citewell_runtime.generation.support.checker import SupportChecker

# Unicode noncharacters delimit a valid marker, which tells it from brackets in code.
_MARKER_START, _MARKER_END = "\ufdd0", "\ufdd1"
_MARKER_PATTERN = re.compile(rf"{_MARKER_START}(\d+){_MARKER_END}")
_MARKER_RUN_PATTERN = re.compile(rf"{_MARKER_START}\d+{_MARKER_END}(?:[ ,]*{_MARKER_START}\d+{_MARKER_END})*")
_TRAILING_MARKERS_PATTERN = re.compile(rf"(?: *{_MARKER_START}\d+{_MARKER_END})*")
# A sentence that only names a source. Its markers cite the text before it.
_REFERENCE_PATTERN = re.compile(
    r"\W*(?:(?:sources?|references?|citations?|see)\b.*|(?:来源|参见|详见|参考|出处).*)?", re.IGNORECASE
)


class SupportFilter:
    """Validates markers, and replaces those of an unsupported sentence with `label`.

    Text is buffered only from the first marker of a sentence to the end of that sentence.
    """

    def __init__(self, checker: SupportChecker, label: str) -> None:
        self._checker, self._label = checker, label
        self._marker_filter = MarkerFilter(
            checker.passages, marker_format=f"{_MARKER_START}{{}}{_MARKER_END}"
        )
        self.cited_numbers: list[int] = []
        self.unsupported_values: list[str] = []
        # The emitted text since the last cited sentence.
        self._uncited_text = ""
        self._buffer = ""

    def filter_text(self, text: str) -> str:
        """Consume the next `text` of the stream, and return the output that is final so far."""
        self._buffer += self._marker_filter.filter_text(text.replace(_MARKER_START, ""))
        return self._pop_final_text(is_end_of_stream=False)

    def flush_buffer(self) -> str:
        """Return the remaining output at the end of the stream."""
        self._buffer += self._marker_filter.flush_buffer()
        return self._pop_final_text(is_end_of_stream=True)

    def _pop_final_text(self, *, is_end_of_stream: bool) -> str:
        output = ""
        while True:
            plain_text = self._buffer.partition(_MARKER_START)[0]
            output += plain_text
            self._uncited_text += plain_text
            self._buffer = self._buffer[len(plain_text) :]
            if not self._buffer:
                return output
            sentence_start, is_complete = _find_last_sentence(self._uncited_text)
            length = _find_sentence_length(self._buffer, is_complete)
            if length is None and not is_end_of_stream:
                return output
            remainder = self._buffer[:length]
            output += self._resolve_markers(sentence_start, remainder)
            self._uncited_text, self._buffer = "", self._buffer[len(remainder) :]

    def _resolve_markers(self, sentence_start: int, remainder: str) -> str:
        """Check the sentence that ends with `remainder`, and return `remainder` with its final markers."""
        numbers = list(dict.fromkeys(map(int, _MARKER_PATTERN.findall(remainder))))
        sentence = self._uncited_text[sentence_start:] + _MARKER_PATTERN.sub("", remainder)
        values = self._checker.find_unsupported_values(sentence, numbers)
        if _REFERENCE_PATTERN.fullmatch(sentence.strip()):
            preceding_text = self._uncited_text[:sentence_start]
            values += self._checker.find_unsupported_values(preceding_text, self._checker.passages)
        if values:
            self.unsupported_values += values
            return _MARKER_RUN_PATTERN.sub(self._label, remainder)
        self.cited_numbers += [number for number in numbers if number not in self.cited_numbers]
        return _MARKER_PATTERN.sub(r"[\1]", remainder)


def _find_boundaries(text: str) -> list[int]:
    return sorted({*find_sentence_ends(text), *(match.start() for match in re.finditer("\n", text))})


def _find_last_sentence(text: str) -> tuple[int, bool]:
    """Return the start of the last sentence in `text`, and whether its closing punctuation ends `text`."""
    text = text.rstrip(" ")
    boundaries = _find_boundaries(f"{text} ")
    return max((end for end in boundaries if end < len(text)), default=0), len(text) in boundaries


def _find_sentence_length(text: str, is_complete: bool) -> int | None:
    """Return where the sentence of the marker that starts `text` ends, or None if more input must decide."""
    # A space in place of each marker exposes a period that a marker follows directly.
    ends = [0] if is_complete else _find_boundaries(text.replace(_MARKER_START, " "))
    if not ends:
        return None
    trailing_markers = _TRAILING_MARKERS_PATTERN.match(text, ends[0])
    assert trailing_markers is not None, "the pattern matches the empty string"
    return trailing_markers.end() if text[trailing_markers.end() :].strip(" ") else None
