"""Immutable posting lists in flat arrays.

A term is stored as 40 bits of its hash, so an index holds no text and needs no vocabulary. With a million
distinct terms, the probability of a hash collision is one in a million per query term.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from citewell_knowledge.index.backend import Mask
from citewell_knowledge.index.local.slots import Slots

# A posting's sort key has the term hash in its high 40 bits and the slot in its low 24 bits.
_SLOT_BITS = 24
MAX_SLOTS = 1 << _SLOT_BITS
_TERM_MASK = np.int64(-MAX_SLOTS)


def hash_terms(terms: Collection[str]) -> NDArray[np.int64]:
    return _hash_encoded_terms(list(map(str.encode, terms)))


def _hash_encoded_terms(terms: Collection[bytes]) -> NDArray[np.int64]:
    # Unlike Python's own hash, this one is the same in the process that loads a snapshot.
    return np.fromiter(map(xxh3_64_intdigest, terms), np.uint64, len(terms)).view(np.int64) & _TERM_MASK


@dataclass(frozen=True, slots=True)
class PostingBlock:
    """For each term, the ascending slots of the segments that contain it, and its frequency in each."""

    term_hashes: NDArray[np.int64]
    # The postings of term `i` are at [offsets[i], offsets[i + 1]) in `slots` and `frequencies`.
    offsets: NDArray[np.int64]
    slots: Slots
    frequencies: NDArray[np.uint8]

    def find_postings(self, term_hash: int) -> tuple[Slots, NDArray[np.uint8]]:
        index = int(self.term_hashes.searchsorted(term_hash))
        is_present = index < len(self.term_hashes) and self.term_hashes[index] == term_hash
        span = slice(self.offsets[index], self.offsets[index + 1]) if is_present else slice(0)
        return self.slots[span], self.frequencies[span]

    def contains_terms(self, term_hashes: NDArray[np.int64]) -> Mask:
        if not len(self.term_hashes):
            return np.zeros(len(term_hashes), np.bool_)
        return np.asarray(
            self.term_hashes.take(self.term_hashes.searchsorted(term_hashes), mode="clip") == term_hashes
        )

    @property
    def nbytes(self) -> int:
        return self.term_hashes.nbytes + self.offsets.nbytes + self.slots.nbytes + self.frequencies.nbytes


def build_block(segment_terms: Sequence[str], first_slot: int) -> tuple[PostingBlock, NDArray[np.int32]]:
    """Index the space-separated terms of consecutive segments. Also return each segment's term count."""
    lengths = np.array([terms.count(" ") + 1 for terms in segment_terms], np.int32)
    keys = _hash_encoded_terms(" ".join(segment_terms).encode().split(b" "))
    keys |= np.repeat(np.arange(first_slot, first_slot + len(segment_terms)), lengths)
    keys, frequencies = np.unique(keys, return_counts=True)
    return _build_from_sorted_keys(keys, np.minimum(frequencies, 255).astype(np.uint8)), lengths


def merge_blocks(blocks: Sequence[PostingBlock], live_mask: Mask) -> PostingBlock:
    """Merge `blocks` into one, dropping the postings of slots that are not in `live_mask`."""
    keys = np.concatenate(
        [np.repeat(block.term_hashes, np.diff(block.offsets)) | block.slots for block in blocks]
    )
    frequencies = np.concatenate([block.frequencies for block in blocks])
    order = np.argsort(keys, kind="stable")  # A stable sort merges the already sorted runs.
    order = order[np.concatenate([live_mask[block.slots] for block in blocks])[order]]
    return _build_from_sorted_keys(keys[order], frequencies[order])


def _build_from_sorted_keys(keys: NDArray[np.int64], frequencies: NDArray[np.uint8]) -> PostingBlock:
    term_hashes = keys & _TERM_MASK
    is_first = np.ones(len(term_hashes), np.bool_)
    is_first[1:] = term_hashes[1:] != term_hashes[:-1]
    offsets = np.flatnonzero(is_first)
    return PostingBlock(
        term_hashes[offsets],
        np.append(offsets, len(keys)),
        (keys & ~_TERM_MASK).astype(np.int32),
        frequencies,
    )
