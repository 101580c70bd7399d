"""An immutable in-memory index of a corpus's vectors. Each update returns a new index.

A search ranks binary-quantized vectors by Hamming distance, then rescores a shortlist by dot product. Nothing is
trained and ties are all included, so the result depends only on the visible vectors, not on the update history.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from citewell_knowledge.index.backend import Neighbors, SegmentIds
from citewell_knowledge.index.codecs import Vectors, decode_halfvecs
from citewell_knowledge.index.layout import get_vector_table_name
from citewell_knowledge.index.local.slots import SlotTable
from citewell_knowledge.index.local.snapshots import IndexExport, Snapshot

VectorRow = tuple[int, str, int, bytes]
"""A segment's id, its source id, the index of the child segment, and its encoded `halfvec`."""

Indices = NDArray[np.signedinteger]
Distances = NDArray[np.unsignedinteger]

# Unit vectors are stored as int16, which NumPy converts to float32 ten times faster than float16.
_INT16_SCALE = np.float32(32767)
MIN_SHORTLIST_SIZE = 1000
# The shortlist holds at least the visible slot count divided by this.
_SHORTLIST_DIVISOR = 250
# The fraction of the query's components, smallest first, whose signs are ignored as noise.
_IGNORED_COMPONENT_FRACTION = 0.45
# If more than one of this many top results is in the shortlist's farther half, Hamming distance approximates
# these vectors poorly, and the shortlist grows by `_SHORTLIST_GROWTH_FACTOR`.
_CHECKED_RESULT_COUNT = 20
_SHORTLIST_GROWTH_FACTOR = 3
# This many float32 values fit into the CPU cache.
_VALUES_PER_BATCH = 2**17
_ROWS_PER_EXPORTED_CHUNK = 20_000


def format_select_vectors_sql(collection_id: str) -> str:
    """Return the statement that selects the `VectorRow`s of a corpus, whose id is its parameter."""
    table = get_vector_table_name(collection_id)
    return f"SELECT passage_id, source_id, child, halfvec_send(embedding) FROM {table} WHERE corpus_id = %s"


def _find_nth_smallest(distances: Distances, rank: int, max_distance: int) -> int:
    """Return `max_distance` if there are too few. Bisecting is faster than `np.partition` without AVX-512."""
    return bisect_left(
        range(max_distance), rank, key=lambda distance: int(np.count_nonzero(distances <= distance))
    )


def _pack_bits(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Pack each row of `bits` into 64-bit words, padded with zeros."""
    packed = np.zeros((len(bits), -(-bits.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1)
    return packed.view(np.uint64)


@dataclass(frozen=True)
class VectorIndex:
    """An index with one slot per child segment."""

    slots: SlotTable
    child_indices: NDArray[np.int16]
    # One row per 64 dimensions, and one column per slot.
    sign_bits: NDArray[np.uint64]
    # One row per slot, followed by spare capacity. `append_rows` shares this array with its result and writes
    # into the spare rows, so it may only be called on the newest index.
    values: NDArray[np.int16]

    @staticmethod
    def create_empty(dimensions: int) -> "VectorIndex":
        values = np.empty((0, dimensions), np.int16)
        return VectorIndex(SlotTable(), np.empty(0, np.int16), _pack_bits(values > 0).T, values)

    def export_arrays(self) -> IndexExport:
        """Export the index with spare capacity, and with zeros in place of the vectors of dead slots."""
        live_mask, step = self.slots.live_mask, _ROWS_PER_EXPORTED_CHUNK
        values = self.values[: len(live_mask)]
        chunks = (
            values[start : start + step] * live_mask[start : start + step, None]
            for start in range(0, len(values), step)
        )
        spare_rows = np.zeros((min(len(values), step), values.shape[1]), np.int16)
        slot_arrays, attributes = self.slots.export_arrays()
        arrays: dict[str, Iterable[NDArray[Any]]] = {
            "child_indices": [self.child_indices],
            "sign_bits": [self.sign_bits * live_mask],
            "values": chain(chunks, [spare_rows]),
        }
        return IndexExport({**slot_arrays, **arrays}, attributes)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "VectorIndex":
        arrays = snapshot.arrays
        return cls(
            SlotTable.from_snapshot(snapshot), arrays["child_indices"], arrays["sign_bits"], arrays["values"]
        )

    def exclude_sources(self, source_ids: Collection[str]) -> "VectorIndex":
        return replace(self, slots=self.slots.exclude_sources(source_ids))

    def exclude_segments(self, segment_ids: Collection[int]) -> "VectorIndex":
        return replace(self, slots=self.slots.exclude_segments(segment_ids))

    def append_rows(self, rows: Sequence[VectorRow]) -> "VectorIndex":
        if not rows:
            return self
        segment_ids, source_ids, child_indices, encoded_vectors = zip(*rows, strict=True)
        vectors = decode_halfvecs(encoded_vectors, self.values.shape[1])
        start, end, values = len(self.slots), len(self.slots) + len(rows), self.values
        if end > len(values):
            values = np.empty((end + start, values.shape[1]), np.int16)
            values[:start] = self.values[:start]
        values[start:end] = np.rint(vectors.clip(-1, 1) * _INT16_SCALE)
        return VectorIndex(
            self.slots.append_entries(segment_ids, source_ids),
            np.append(self.child_indices, np.array(child_indices, np.int16)),
            np.ascontiguousarray(np.hstack([self.sign_bits, _pack_bits(vectors > 0).T])),
            values,
        )

    def find_nearest(
        self, query: Vectors, limit: int, allowed_source_ids: Collection[str] | None, extra_ids: SegmentIds
    ) -> Neighbors:
        """Return the segments of the `limit` nearest allowed child segments, and the segments in `extra_ids`."""
        if allowed_source_ids is None:
            visible_slots = self._live_slots
        else:
            visible_slots = self.slots.get_visible_mask(allowed_source_ids).nonzero()[0]
        shortlist_size = max(MIN_SHORTLIST_SIZE, len(visible_slots) // _SHORTLIST_DIVISOR, 3 * limit)
        slots, products = self._build_shortlist(query, shortlist_size, visible_slots)
        if len(slots) > limit:
            top_indices = (products >= np.partition(products, -limit)[-limit]).nonzero()[0]
            slots, products = slots.take(top_indices), products.take(top_indices)
        segment_ids = self.slots.segment_ids.take(slots)
        segment_ids = segment_ids.take(np.lexsort((segment_ids, -products))[:limit])
        return self._find_nearest_children(query, np.concatenate([segment_ids, extra_ids]))

    @cached_property
    def nbytes(self) -> int:
        arrays = (self.sign_bits, self.child_indices, self.values[: len(self.slots)], self._live_slots)
        return self.slots.nbytes + sum(array.nbytes for array in arrays)

    @cached_property
    def _live_slots(self) -> Indices:
        return self.slots.live_mask.nonzero()[0]

    def _build_shortlist(self, query: Vectors, size: int, visible_slots: Indices) -> tuple[Indices, Vectors]:
        """Return at least `size` of `visible_slots`, nearest by Hamming distance, with their dot products."""
        if len(visible_slots) <= size:
            return visible_slots, self._compute_dot_products(query, visible_slots)
        distances = self._compute_hamming_distances(query)
        if len(visible_slots) < len(distances):
            distances = distances.take(visible_slots)
        indices, products, max_distance = np.empty(0, np.intp), np.empty(0, np.float32), -1
        while True:
            # Each round scores only the slots that the previous ones did not.
            is_new = distances > max_distance
            max_distance = _find_nth_smallest(distances, size, len(query))
            new_indices = (is_new & (distances <= max_distance)).nonzero()[0]
            indices = np.concatenate([indices, new_indices])
            products = np.concatenate(
                [products, self._compute_dot_products(query, visible_slots.take(new_indices))]
            )
            shortlist_distances = distances.take(indices)
            is_top = products >= np.partition(products, -_CHECKED_RESULT_COUNT)[-_CHECKED_RESULT_COUNT]
            median_distance = _find_nth_smallest(shortlist_distances, size // 2 + 1, max_distance + 1)
            if (
                len(indices) == len(distances)
                or np.count_nonzero(shortlist_distances[is_top] >= median_distance) <= 1
            ):
                return visible_slots.take(indices), products
            size = _SHORTLIST_GROWTH_FACTOR * len(indices)

    def _compute_hamming_distances(self, query: Vectors) -> Distances:
        """Count, for each slot, the signs that differ from those of the larger components of `query`."""
        magnitudes, ignored_count = np.abs(query), int(_IGNORED_COMPONENT_FRACTION * len(query))
        is_significant = magnitudes >= np.partition(magnitudes, ignored_count)[ignored_count]
        query_words, masks = _pack_bits(np.array([query > 0, is_significant]))
        # With the default model a distance fits into one byte, so adding the bit counts needs no cast.
        distances = np.zeros(len(self.slots), np.min_scalar_type(np.count_nonzero(is_significant)))
        differing_bits = np.empty(len(self.slots), np.uint64)
        for row, query_word, mask in zip(self.sign_bits, query_words, masks, strict=True):
            np.bitwise_xor(row, query_word, out=differing_bits)
            differing_bits &= mask
            distances += np.bitwise_count(differing_bits)
        return distances

    def _compute_dot_products(self, query: Vectors, slots: Indices) -> Vectors:
        # Unlike a matrix product, `vecdot` rounds a row identically whatever its position.
        products, batch_size = np.empty(len(slots), np.float32), 1 + _VALUES_PER_BATCH // len(query)
        for start in range(0, len(slots), batch_size):
            rows = self.values.take(slots[start : start + batch_size], 0).astype(np.float32)
            np.vecdot(rows, query, out=products[start : start + batch_size])
        return products

    def _find_nearest_children(self, query: Vectors, segment_ids: SegmentIds) -> Neighbors:
        """Find the child nearest to `query` for each live segment in `segment_ids`."""
        live_ids, slots = self.slots.sorted_live_entries
        segment_ids = np.array(sorted(set(segment_ids.tolist())), np.int64)
        starts = live_ids.searchsorted(segment_ids)
        child_counts = live_ids.searchsorted(segment_ids, "right") - starts
        # Expand to one element per child. Each segment's children begin at its offset.
        segment_ids, offsets = segment_ids.repeat(child_counts), child_counts.cumsum() - child_counts
        slots = slots.take((starts - offsets).repeat(child_counts) + np.arange(len(segment_ids)))
        child_indices = self.child_indices.take(slots)
        order = np.lexsort((child_indices, -self._compute_dot_products(query, slots), segment_ids))
        nearest = order.take(offsets[child_counts > 0])
        vectors = self.values.take(slots.take(nearest), 0) * (1 / _INT16_SCALE)
        return Neighbors(segment_ids.take(nearest), child_indices.take(nearest).astype(np.int64), vectors)
