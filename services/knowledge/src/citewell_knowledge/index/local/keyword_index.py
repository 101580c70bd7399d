"""An immutable in-memory inverted index of a corpus's stored terms. Each update returns a new index."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from citewell_knowledge.index.backend import Mask, SegmentIds
from citewell_knowledge.index.local.bm25 import Scorer
from citewell_knowledge.index.local.postings import MAX_SLOTS, PostingBlock, build_block, merge_blocks
from citewell_knowledge.index.local.slots import Slots, SlotTable
from citewell_knowledge.index.local.snapshots import IndexExport, Snapshot
from citewell_knowledge.index.terms import Definition, extract_file_name_terms, parse_definitions

TermRow = tuple[int, str, str, str | None]
"""A segment's id, its source id, its space-separated terms, and its file name if the source is a file."""


# Selects the `TermRow`s of a corpus. A conversation's summaries are files too, but not of a knowledge base.
SELECT_TERM_ROWS_SQL = """
SELECT id, source_id, terms, name FROM passage
LEFT JOIN (SELECT file.id AS file_id, base_id, file.name FROM file JOIN base ON base.id = base_id) named_file
       ON file_id = source_id AND base_id = corpus_id
WHERE corpus_id = %s AND live"""


def add_file_name_terms(stored_terms: str, file_name: str | None) -> str:
    """Append the terms of `file_name`. They are not stored, so that a rename rewrites no segment."""
    name_terms = extract_file_name_terms(file_name) if file_name else ""
    return f"{stored_terms} {name_terms}" if name_terms else stored_terms


def is_latin(text: str) -> bool:
    """Return whether normalized `text` is mostly Latin script, whose unaccented letters take one byte each."""
    return text.isascii() or len(text.encode()) < 1.3 * len(text)


@dataclass(frozen=True)
class KeywordIndex:
    """An index with one slot per segment."""

    slots: SlotTable = field(default_factory=SlotTable)
    # The term count of each slot.
    lengths: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    latin_mask: Mask = field(default_factory=lambda: np.empty(0, np.bool_))
    blocks: tuple[PostingBlock, ...] = ()
    # Keyed by `Definition.lookup_keys`. The postings tell which ones are visible.
    definitions: Mapping[str, frozenset[Definition]] = field(default_factory=dict)

    def export_arrays(self) -> IndexExport:
        """Export the index without the postings and definitions of dead slots."""
        slot_arrays, attributes = self.slots.export_arrays()
        arrays: dict[str, list[NDArray[Any]]] = {"lengths": [self.lengths], "latin_mask": [self.latin_mask]}
        for number, block in enumerate(self.blocks):
            if not self.slots.live_mask[block.slots].all():
                block = merge_blocks([block], self.slots.live_mask)
            arrays |= {f"{column.name}_{number}": [getattr(block, column.name)] for column in fields(block)}
        definitions = list({definition.term for group in self.definitions.values() for definition in group})
        # A scorer of its own, because this runs in a thread and the shared one has a cache.
        counts = Scorer(self.blocks, self.lengths, self.slots.live_mask).count_segments(definitions)
        attributes |= {"blockCount": len(self.blocks), "definitions": list(compress(definitions, counts))}
        return IndexExport({**slot_arrays, **arrays}, attributes)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "KeywordIndex":
        _, arrays, attributes = snapshot
        blocks = tuple(
            PostingBlock(*(arrays[f"{column.name}_{number}"] for column in fields(PostingBlock)))
            for number in range(attributes["blockCount"])
        )
        definitions = cls()._add_definitions(attributes["definitions"])
        return cls(
            SlotTable.from_snapshot(snapshot), arrays["lengths"], arrays["latin_mask"], blocks, definitions
        )

    def exclude_sources(self, source_ids: Collection[str]) -> "KeywordIndex":
        return replace(self, slots=self.slots.exclude_sources(source_ids))

    def append_rows(self, rows: Sequence[TermRow]) -> "KeywordIndex":
        if not rows:
            return self
        if len(self.slots) + len(rows) > MAX_SLOTS:
            raise OverflowError(f"A keyword index cannot hold more than MAX_SLOTS={MAX_SLOTS} segments.")
        segment_ids, source_ids, stored_terms, file_names = zip(*rows, strict=True)
        segment_terms = list(map(add_file_name_terms, stored_terms, file_names))
        slots = self.slots.append_entries(segment_ids, source_ids)
        block, lengths = build_block(segment_terms, first_slot=len(self.slots))
        blocks = [*self.blocks, block]
        # Block sizes decrease geometrically, so a lookup reads few blocks and a posting is rarely copied.
        while len(blocks) > 1 and len(blocks[-2].slots) <= 2 * len(blocks[-1].slots):
            blocks[-2:] = [merge_blocks(blocks[-2:], slots.live_mask)]
        latin_mask = np.append(self.latin_mask, list(map(is_latin, stored_terms)))
        definitions = self._add_definitions(stored_terms)
        return KeywordIndex(slots, np.append(self.lengths, lengths), latin_mask, tuple(blocks), definitions)

    def get_scorer(self, allowed_source_ids: Collection[str] | None) -> Scorer:
        """Return a scorer whose statistics cover only `allowed_source_ids`, so scores leak nothing about others."""
        if allowed_source_ids is None:
            return self._unfiltered_scorer
        return Scorer(self.blocks, self.lengths, self.slots.get_visible_mask(allowed_source_ids))

    def find_slots(self, segment_ids: SegmentIds) -> Slots:
        """Return the live slot of each of `segment_ids`, or -1 if it has none."""
        live_ids, slots = self.slots.sorted_live_entries
        if not len(slots):
            return np.full(len(segment_ids), -1, np.int32)
        indices = live_ids.searchsorted(segment_ids)
        return np.where(
            live_ids.take(indices, mode="clip") == segment_ids, slots.take(indices, mode="clip"), -1
        )

    @cached_property
    def nbytes(self) -> int:
        """An upper bound on memory use, including the impacts that the scorer caches for each posting."""
        posting_bytes = sum(block.nbytes + 8 * len(block.slots) for block in self.blocks)
        return self.slots.nbytes + posting_bytes + self.lengths.nbytes + self.latin_mask.nbytes

    def _add_definitions(self, stored_terms: Sequence[str]) -> Mapping[str, frozenset[Definition]]:
        new_definitions: dict[str, set[Definition]] = {}
        for definition in parse_definitions(" ".join(terms for terms in stored_terms if "=" in terms)):
            for key in definition.lookup_keys:
                new_definitions.setdefault(key, set()).add(definition)
        if not new_definitions:
            return self.definitions
        merged = {
            key: self.definitions.get(key, frozenset()) | added for key, added in new_definitions.items()
        }
        return {**self.definitions, **merged}

    @cached_property
    def _unfiltered_scorer(self) -> Scorer:
        return Scorer(self.blocks, self.lengths, self.slots.live_mask)
