"""Property tests of splitting texts and batches."""

from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_gateway.inference.batching import estimate_tokens, iter_batches, split_in_half


@settings(max_examples=100, database=None)
@given(st.lists(st.text(min_size=2), min_size=1), st.integers(1, 5), st.integers(1, 40))
def test_iter_batches_keeps_all_texts_within_limits(texts, max_size, max_tokens):
    batches = list(iter_batches(texts, max_size, max_tokens))
    assert [text for batch in batches for text in batch] == texts
    for batch in batches:
        assert len(batch) == 1 or (len(batch) <= max_size and sum(map(estimate_tokens, batch)) <= max_tokens)


@settings(max_examples=100, database=None)
@given(st.text(min_size=2))
def test_split_in_half_returns_non_empty_parts_of_text(text):
    parts = split_in_half(text)
    assert "".join(parts) == text and all(parts)
