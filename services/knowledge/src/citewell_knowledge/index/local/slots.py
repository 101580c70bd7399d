"""Maps the entries of an in-memory index to their segments and sources."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from citewell_knowledge.index.backend import NO_SEGMENT_IDS, Mask, SegmentIds
from citewell_knowledge.index.local.snapshots import IndexExport, Snapshot

Slots = NDArray[np.int32]
_ARRAY_FIELDS = ("segment_ids", "source_numbers", "live_mask")


@dataclass(frozen=True)
class SlotTable:
    """An immutable table with one row per slot. A slot is an entry's position in the arrays of its index.

    Removing an entry only clears its bit in `live_mask`.
    """

    segment_ids: SegmentIds = field(default_factory=NO_SEGMENT_IDS.copy)
    source_numbers: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    live_mask: Mask = field(default_factory=lambda: np.empty(0, np.bool_))
    numbers_by_source_id: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.segment_ids)

    def export_arrays(self) -> IndexExport:
        arrays = {name: [getattr(self, name)] for name in _ARRAY_FIELDS}
        return IndexExport(arrays, {"sourceIds": list(self.numbers_by_source_id)})

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "SlotTable":
        numbers = {source_id: number for number, source_id in enumerate(snapshot.attributes["sourceIds"])}
        return cls(**{name: snapshot.arrays[name] for name in _ARRAY_FIELDS}, numbers_by_source_id=numbers)

    def exclude_sources(self, source_ids: Collection[str]) -> "SlotTable":
        return replace(self, live_mask=self.live_mask & ~self._match_sources(source_ids))

    def exclude_segments(self, segment_ids: Collection[int]) -> "SlotTable":
        return replace(self, live_mask=self.live_mask & ~np.isin(self.segment_ids, list(segment_ids)))

    def append_entries(self, segment_ids: Sequence[int], source_ids: Sequence[str]) -> "SlotTable":
        """Return a copy with one more live slot for each pair from `segment_ids` and `source_ids`."""
        numbers = dict(self.numbers_by_source_id)
        new_numbers = np.array(
            [numbers.setdefault(source_id, len(numbers)) for source_id in source_ids], np.int32
        )
        return SlotTable(
            np.append(self.segment_ids, segment_ids),
            np.append(self.source_numbers, new_numbers),
            np.append(self.live_mask, np.ones(len(segment_ids), np.bool_)),
            numbers,
        )

    def get_visible_mask(self, allowed_source_ids: Collection[str] | None) -> Mask:
        if allowed_source_ids is None:
            return self.live_mask
        return self.live_mask & self._match_sources(allowed_source_ids)

    @cached_property
    def live_count(self) -> int:
        return int(np.count_nonzero(self.live_mask))

    @cached_property
    def sorted_live_entries(self) -> tuple[SegmentIds, Slots]:
        """The segment ids of the live entries in ascending order, and their slots."""
        slots = np.flatnonzero(self.live_mask).astype(np.int32)
        slots = slots[np.argsort(self.segment_ids[slots], kind="stable")]
        return self.segment_ids[slots], slots

    @property
    def nbytes(self) -> int:
        return 4096 + 25 * len(self) + 150 * len(self.numbers_by_source_id)

    def _match_sources(self, source_ids: Collection[str]) -> Mask:
        source_mask = np.zeros(len(self.numbers_by_source_id), np.bool_)
        numbers = map(self.numbers_by_source_id.get, source_ids)
        source_mask[[number for number in numbers if number is not None]] = True
        return source_mask.take(self.source_numbers)
