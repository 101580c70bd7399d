"""Aligns the lines of two versions of a text with the patience diff algorithm, in O(n log n)."""

from bisect import bisect_left
from collections import Counter
from itertools import pairwise


def align_lines(old_lines: list[str], new_lines: list[str]) -> list[int]:
    """Return, for each new line, the index of the old line that it equals, replaces or follows."""
    old_indexes: list[int] = []
    anchors = [(-1, -1), *find_anchor_lines(old_lines, new_lines), (len(old_lines), len(new_lines))]
    for (old_start, new_start), (old_end, new_end) in pairwise(anchors):
        old_indexes += _align_gap(
            old_lines, range(old_start + 1, old_end), new_lines[new_start + 1 : new_end]
        )
        old_indexes.append(old_end)
    return old_indexes[:-1]


def _align_gap(old_lines: list[str], gap: range, new_lines: list[str]) -> list[int]:
    """Align the lines between two anchors: the common suffix from the end, and the rest from the start."""
    suffix_length = 0
    while (
        suffix_length < min(len(gap), len(new_lines))
        and old_lines[gap[-1 - suffix_length]] == new_lines[-1 - suffix_length]
    ):
        suffix_length += 1
    max_index = max(gap.stop - suffix_length - 1, 0)
    prefix = [min(gap.start + i, max_index) for i in range(len(new_lines) - suffix_length)]
    return prefix + list(gap[len(gap) - suffix_length :])


def find_anchor_lines(old_lines: list[str], new_lines: list[str]) -> list[tuple[int, int]]:
    """Return (old index, new index) for the longest common subsequence of lines that are unique in each text."""
    old_counts, new_counts = Counter(old_lines), Counter(new_lines)
    old_indexes = {line: i for i, line in enumerate(old_lines) if old_counts[line] == 1}
    pairs = [
        (old_indexes[line], i)
        for i, line in enumerate(new_lines)
        if new_counts[line] == 1 and line in old_indexes
    ]
    # `tails[n]` is the index in `pairs` of the smallest last element of an increasing subsequence of length n + 1.
    tails: list[int] = []
    predecessors: list[int] = []
    for i, pair in enumerate(pairs):
        length = bisect_left(tails, pair, key=pairs.__getitem__)
        predecessors.append(tails[length - 1] if length else -1)
        tails[length : length + 1] = [i]
    anchors, index = [], tails[-1] if tails else -1
    while index >= 0:
        anchors.append(pairs[index])
        index = predecessors[index]
    return anchors[::-1]
