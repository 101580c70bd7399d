"""The per-candidate features that each lane passes to fusion."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from citewell_knowledge.index.backend import Mask

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class KeywordSignals:
    bm25_scores: Floats
    # The IDF-weighted fraction of the query's terms that the segment contains.
    coverage: Floats
    # Like `coverage`, but a single Chinese character has a reduced weight.
    word_coverage: Floats
    # In words, or in characters for a script without spaces.
    lengths: Floats
    # True if the segment's script differs from the query's, so that missing terms are no negative evidence.
    is_cross_script: Mask
    # The number of segments that were searched.
    segment_count: int
    # The query's total IDF, in units of the IDF of a term that occurs in one segment.
    query_specificity: float
    is_chinese_query: bool = False


@dataclass(frozen=True)
class VectorSignals:
    # Calibrated; NaN for a segment without vectors.
    similarity: Floats
    # Scaled so that their dot products are calibrated too. None if the candidates use different models.
    vectors: Floats | None
    # Only in a memory search: the query's score from `PersonalQueryClassifier`.
    personal_score: float | None = None
