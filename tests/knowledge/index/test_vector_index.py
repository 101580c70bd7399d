"""The in-memory vector index."""

import random

import numpy as np
import pytest

from citewell_knowledge.index.backend import NO_SEGMENT_IDS
from citewell_knowledge.index.local import vector_index
from citewell_knowledge.index.local.vector_index import VectorIndex


def normalize_vectors(vectors):
    """Scale `vectors` to unit length, and round them to the precision of `halfvec`."""
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float16).astype(np.float32)


def build_row(segment_id, source_id, child_index, vector):
    return segment_id, source_id, child_index, bytes(4) + vector.astype(">f2").tobytes()


def to_lists(neighbors):
    return neighbors.ids.tolist(), neighbors.child_indices.tolist(), neighbors.vectors.tolist()


@pytest.mark.parametrize("dimensions", [3, 64, 100])
@pytest.mark.parametrize("seed", range(3))
def test_updated_index_results_equal_new_index_of_visible_vectors(seed, dimensions, monkeypatch):
    monkeypatch.setattr(vector_index, "MIN_SHORTLIST_SIZE", 40)
    rng, numpy_rng = random.Random(seed), np.random.default_rng(seed)
    # The pool is small, so that many vectors repeat and tie.
    pool = normalize_vectors(numpy_rng.normal(size=(300, dimensions)))
    index, rows, history = VectorIndex.create_empty(dimensions), [], []
    for _ in range(25):
        source_id = f"s{rng.randrange(12)}"
        new_rows = [
            build_row(segment_id, source_id, child_index, rng.choice(pool))
            for segment_id in rng.sample(range(2**60), rng.choice([0, 1, 30]))
            for child_index in range(rng.randint(1, 3))
        ]
        index = index.exclude_sources([source_id]).append_rows(new_rows)
        rows = [row for row in rows if row[1] != source_id] + new_rows

        allowed_source_ids = rng.choice([None, [], ["unknown"], [f"s{number}" for number in range(7)]])
        visible_rows = [row for row in rows if allowed_source_ids is None or row[1] in allowed_source_ids]
        extra_ids = np.array([-1, *(row[0] for row in visible_rows[:2])])
        query = rng.choice(pool)
        arguments = (query, 5, allowed_source_ids, extra_ids)
        result = to_lists(index.find_nearest(*arguments))

        new_index = VectorIndex.create_empty(dimensions).append_rows(
            rng.sample(visible_rows, len(visible_rows))
        )
        assert result == to_lists(new_index.find_nearest(query, 5, None, extra_ids))
        assert set(extra_ids[1:].tolist()) <= set(result[0]) <= {row[0] for row in visible_rows}
        history.append((index, arguments, result))
    assert all(to_lists(index.find_nearest(*arguments)) == result for index, arguments, result in history)


def test_find_nearest_returns_nearest_child_of_each_segment():
    x_axis, y_axis, diagonal = normalize_vectors(np.array([[1, 0], [0, 1], [1, 1]]))
    rows = [
        build_row(7, "a", 0, y_axis),
        build_row(7, "a", 1, x_axis),
        build_row(8, "a", 0, diagonal),
        build_row(9, "a", 0, -x_axis),
    ]
    neighbors = VectorIndex.create_empty(2).append_rows(rows).find_nearest(x_axis, 1, None, np.array([9]))
    assert (neighbors.ids.tolist(), neighbors.child_indices.tolist()) == ([7, 9], [1, 0])
    assert neighbors.vectors == pytest.approx(np.array([x_axis, -x_axis]), abs=1e-4)


@pytest.mark.parametrize("offset", [0, 1, 100], ids=["centered", "shifted", "identical signs"])
def test_find_nearest_has_high_recall_for_shifted_distributions(offset):
    rng = np.random.default_rng(offset)
    centroids = rng.normal(size=(40, 128))
    vectors = normalize_vectors(
        centroids[rng.integers(40, size=8020)] + rng.normal(size=(8020, 128)) + offset / 10
    )
    queries, vectors = vectors[:20], vectors[20:]
    rows = [build_row(segment_id, "a", 0, vector) for segment_id, vector in enumerate(vectors)]
    index = VectorIndex.create_empty(128).append_rows(rows)
    correct_count = 0
    for query in queries:
        products = vectors @ query
        neighbors = index.find_nearest(query, 10, None, NO_SEGMENT_IDS)
        correct_count += np.count_nonzero(products[neighbors.ids] >= np.sort(products)[-10] - 1e-4)
    assert correct_count >= 0.98 * 10 * len(queries)


@pytest.mark.parametrize("dimensions", [255, 256, 384, 1024])
def test_hamming_distance_of_opposite_vector_does_not_overflow(dimensions):
    # With equal magnitudes, no component is ignored.
    [vector] = normalize_vectors(np.ones((1, dimensions)))
    index = VectorIndex.create_empty(dimensions).append_rows([build_row(1, "s", 0, -vector)])
    assert index._compute_hamming_distances(vector).tolist() == [dimensions]
