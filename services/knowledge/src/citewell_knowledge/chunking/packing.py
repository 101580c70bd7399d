"""Packs units (sentences and rows) into children with content-defined boundaries.

With purely greedy packing, one edited sentence could shift all later boundaries. Packing therefore restarts at
anchors: units whose hash is the minimum within a fixed radius. An edit outside that radius cannot move an anchor.
"""

from collections.abc import Iterator
from itertools import pairwise
from zlib import crc32

from citewell_knowledge.chunking.splitting import TextRange


def split_at_anchors(text: str, units: list[TextRange], radius: int) -> Iterator[list[TextRange]]:
    """Split `units` at anchors, which are at least `radius` code points from each other and from both ends."""
    first_offset, last_offset = units[0][0], units[-1][1]
    if last_offset - first_offset < 2 * radius:
        yield units
        return
    hashes = [crc32(text[start:end].encode()) for start, end in units]
    offsets = [start for start, _ in units]
    is_left_minimum = _mark_window_minima(hashes, offsets, radius)
    is_right_minimum = _mark_window_minima(hashes[::-1], offsets[::-1], radius)[::-1]
    anchors = [
        i
        for i, offset in enumerate(offsets)
        if is_left_minimum[i]
        and is_right_minimum[i]
        and first_offset + radius <= offset <= last_offset - radius
    ]
    for start_index, end_index in pairwise([0, *anchors, len(units)]):
        yield units[start_index:end_index]


def _mark_window_minima(hashes: list[int], offsets: list[int], radius: int) -> list[bool]:
    """Return, for each hash, whether it is less than all preceding hashes within `radius`."""
    # A monotonic stack of indexes, in ascending order of their hashes.
    stack: list[int] = []
    is_minimum = []
    for i, value in enumerate(hashes):
        while stack and hashes[stack[-1]] > value:
            stack.pop()
        is_minimum.append(not stack or abs(offsets[i] - offsets[stack[-1]]) > radius)
        stack.append(i)
    return is_minimum


def pack_children(units: list[TextRange], target_size: int, max_size: int) -> list[TextRange]:
    """Append whole units to each child until it reaches `target_size`, without exceeding `max_size`."""
    children = [units[0]]
    for start, end in units[1:]:
        child_start, child_end = children[-1]
        remainder_fits = units[-1][1] - child_start <= max_size
        if remainder_fits or (child_end - child_start < target_size and end - child_start <= max_size):
            children[-1] = (child_start, end)
        else:
            children.append((start, end))
    return children
