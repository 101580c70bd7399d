import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell_knowledge.retrieval.long_queries import MAX_EMBEDDED_BYTES, select_embedded_text

FILLER = [f"Thank you for message {number % 40}, which we have now passed on." for number in range(130)]


@pytest.mark.parametrize("position", [0, 70, 130])
@pytest.mark.parametrize(
    "sentence", ["My laptop was stolen on the train.", "Can we pass it on?", "我的电脑丢了。"]
)
def test_select_embedded_text_keeps_distinctive_sentence_at_any_position(sentence, position):
    text = select_embedded_text(" ".join([*FILLER[:position], sentence, *FILLER[position:]]))
    assert sentence in text and len(text.encode()) <= MAX_EMBEDDED_BYTES


@given(st.text("ab 假。.?\n😀", min_size=1, max_size=40).filter(str.strip), st.integers(1, 2000))
def test_select_embedded_text_is_never_empty_and_keeps_short_query(part, repeat_count):
    query = (part * repeat_count)[:8000]
    text = select_embedded_text(query)
    assert text.strip() and len(text.encode()) <= MAX_EMBEDDED_BYTES
    assert text == query or len(query.encode()) > MAX_EMBEDDED_BYTES
