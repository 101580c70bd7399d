"""Masks the links in a text, so that the chunker neither splits them nor counts the length of their URLs."""

from bisect import bisect_left

from citewell_common.text.links import LINK_PATTERN


class MaskedText:
    """A text in which each link is replaced with as many digits as its label has code points."""

    def __init__(self, original_text: str) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._masked_starts: list[int] = []
        self._masked_ends: list[int] = []
        parts, previous_end, masked_end = [], 0, 0
        for match in LINK_PATTERN.finditer(original_text) if "](" in original_text else ():
            # A number is never split if it fits in a child.
            parts += [original_text[previous_end : match.start()], "0" * len(match["label"])]
            masked_start = masked_end + match.start() - previous_end
            previous_end, masked_end = match.end(), masked_start + len(match["label"])
            self._starts.append(match.start())
            self._ends.append(previous_end)
            self._masked_starts.append(masked_start)
            self._masked_ends.append(masked_end)
        self.text = "".join([*parts, original_text[previous_end:]])

    def to_masked_offset(self, offset: int) -> int:
        return _map_offset(offset, self._starts, self._ends, self._masked_ends)

    def to_original_offset(self, masked_offset: int) -> int:
        """Return the offset in the original text. An offset inside a link moves to the link's end."""
        return _map_offset(masked_offset, self._masked_starts, self._masked_ends, self._ends)


def _map_offset(offset: int, starts: list[int], ends: list[int], target_ends: list[int]) -> int:
    index = bisect_left(starts, offset) - 1
    return offset if index < 0 else target_ends[index] + max(0, offset - ends[index])
