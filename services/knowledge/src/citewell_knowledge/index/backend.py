"""The interface between retrieval and the indexes that propose its candidates."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from citewell_knowledge.index.codecs import Vectors
from citewell_knowledge.index.keyword_query import TermQuery, TermStatistics, TermWeights
from citewell_knowledge.index.targets import SearchTarget
from citewell_knowledge.index.terms import Definition

Mask = NDArray[np.bool_]
Scores = NDArray[np.float32]
SegmentIds = NDArray[np.int64]
NO_SEGMENT_IDS: SegmentIds = np.empty(0, np.int64)


class Neighbors(NamedTuple):
    """Segments, each with the index and vector of its child segment that is nearest to the query."""

    ids: SegmentIds
    child_indices: NDArray[np.int64]
    vectors: Vectors


class KeywordScores(NamedTuple):
    """The keyword features of those of the requested segments that are in the corpus."""

    # Their positions among the requested ids.
    positions: NDArray[np.intp]
    # Three rows: the BM25+ score, and the coverage by each column of `TermWeights.coverage_weights`.
    scores: Scores
    term_counts: NDArray[np.int32]
    is_latin: Mask


class CorpusSearcher(Protocol):
    """One search's view of one `SearchTarget`.

    Results and statistics depend only on the target's visible segments: the live ones of its allowed sources.
    They include every change up to the target's `change_number`, unless `stale_detail` is set. An outage raises
    `Unavailable`. The three keyword steps are called in order, for one query.
    """

    @property
    def stale_detail(self) -> str | None:
        """Why recent changes may be missing from the results so far."""

    @property
    def has_lost_candidates(self) -> bool:
        """Whether a concurrent change removed a candidate, whose replacement a new search would find."""

    async def count_segments(self, terms: Sequence[str]) -> Sequence[int]:
        """Return the number of segments that contain each of `terms`. A large number may be an estimate."""

    async def find_definitions(self, keys: Collection[str]) -> set[Definition]:
        """Return the abbreviations that a segment defines, among those with one of `keys`."""

    async def match_terms(self, query: TermQuery) -> TermStatistics:
        """Start the keyword search for `query`, and return this corpus's statistics."""

    async def find_top_segments(self, weights: TermWeights, limit: int) -> tuple[SegmentIds, Scores]:
        """Return the `limit` best segments and all that tie with them, unordered, with their BM25+ scores."""

    async def score_segments(self, weights: TermWeights, segment_ids: SegmentIds) -> KeywordScores:
        """Score `segment_ids`, which may include the vector candidates of any corpus."""

    async def find_nearest(self, query: Vectors, limit: int, extra_ids: SegmentIds) -> Neighbors:
        """Return the segments of the `limit` nearest child segments, and the segments in `extra_ids`."""


class SearchBackend(Protocol):
    """An index of all corpora. It is derived from PostgreSQL's rows and change log, and can be rebuilt."""

    # Whether searchers wait for a server, so that those of several corpora should run concurrently.
    is_remote: bool

    def open_searcher(self, target: SearchTarget, *, needs_vectors: bool) -> CorpusSearcher:
        """Return a searcher without waiting. It may start loading what it needs in the background."""
