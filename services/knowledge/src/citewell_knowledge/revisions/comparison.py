"""A line diff of two texts that takes O(n log n) time, however much they differ."""

from collections.abc import Iterator
from itertools import pairwise

from citewell_contracts.knowledge.revisions import Comparison, Difference
from citewell_knowledge.parsers.line_alignment import find_anchor_lines

_MAX_DIFF_CHARACTERS = 1_000_000


def compare_texts(before: str, after: str) -> Comparison:
    """Return the differences between two texts, truncated to `_MAX_DIFF_CHARACTERS`."""
    differences: list[Difference] = []
    remaining_characters = _MAX_DIFF_CHARACTERS
    for difference in _iter_differences(before.split("\n"), after.split("\n")):
        sides = (difference.removed, difference.added)
        character_count = sum(len(line) + 1 for side in sides for line in side)
        if character_count > remaining_characters:
            # Each side of the last difference gets half of the remaining characters.
            difference.removed, difference.added = (
                "\n".join(side)[: remaining_characters // 2].splitlines() for side in sides
            )
            return Comparison(differences=[*differences, difference], truncated=True)
        remaining_characters -= character_count
        differences.append(difference)
    return Comparison(differences=differences, truncated=False)


def _iter_differences(old_lines: list[str], new_lines: list[str]) -> Iterator[Difference]:
    """Yield the lines between each two anchors (matching lines), without their common prefix and suffix."""
    anchors = [(-1, -1), *find_anchor_lines(old_lines, new_lines), (len(old_lines), len(new_lines))]
    for (old_anchor, new_anchor), (old_end, new_end) in pairwise(anchors):
        old_start, new_start = old_anchor + 1, new_anchor + 1
        while old_start < old_end and new_start < new_end and old_lines[old_start] == new_lines[new_start]:
            old_start, new_start = old_start + 1, new_start + 1
        while (
            old_start < old_end and new_start < new_end and old_lines[old_end - 1] == new_lines[new_end - 1]
        ):
            old_end, new_end = old_end - 1, new_end - 1
        if old_start < old_end or new_start < new_end:
            yield Difference(
                before_line=old_start + 1,
                after_line=new_start + 1,
                removed=old_lines[old_start:old_end],
                added=new_lines[new_start:new_end],
            )
