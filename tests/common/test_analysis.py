import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_common.text.analysis import extract_index_terms, extract_query_terms


@pytest.mark.parametrize(
    ("passage", "query"),
    [
        ("Part KX-1187 is in stock", "kx1187"),
        ("Part KX1187 is in stock", "ＫＸ－１１８７"),
        ("Released in v2.3.1.", "V2.3.1"),
        ("Call max_retry_count first", "retry"),
        ("It costs 12,000 euros", "12000"),
        ("The policies were renewed", "renewing a policy"),
        ("Un résumé du café", "RESUME cafe"),
        ("Die Straße", "strasse"),
        ("in\u00adsurance ﬁle", "insurance file"),
        ("Правила отпусков", "отпуск"),
        ("員工請假制度", "请假"),
        ("员工请假制度", "請假"),
        ("東京タワーに行きました", "タワー"),
        ("서울에서 만나요", "서울"),
        ("ภาษาไทยง่าย", "ไทย"),
        ("हिन्दी भाषा", "हिन्दी"),
        ("مُحَمَّد", "محمد"),
    ],
)
def test_query_terms_match_index_terms_across_spellings(passage, query):
    assert extract_query_terms(query)
    assert set(extract_query_terms(query)) <= set(extract_index_terms(passage).split())


def test_query_terms_drop_stop_words_except_acronyms_or_if_none_remain():
    assert set(extract_query_terms("What is it for a laptop?")) == {"laptop"}
    assert set(extract_query_terms("What is the IT budget?")) == {"it", "budget"}
    assert set(extract_query_terms("to be or not")) == {"to", "be", "or", "not"}
    assert set(extract_query_terms("请问年假是多少？")) == {"年", "假", "年假"}


@pytest.mark.parametrize(
    ("text", "expected"), [("10³", "10 3"), ("2¹⁰", "2 10"), ("1½", "1 1 2"), ("m²", "m2 m 2")]
)
def test_index_terms_keep_suffix_apart_from_number(text, expected):
    assert extract_index_terms(text) == expected


def test_query_terms_sum_weights_of_repeated_words():
    assert extract_query_terms("wing flutter of wings") == {"wing": 2, "flutter": 1}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from("a1-._, 中文のㄱ\0")))
def test_index_terms_are_storable_and_contain_query_terms_for_any_text(text):
    stored = extract_index_terms(text)
    assert "\0" not in stored
    assert set(extract_query_terms(text)) <= set(stored.split(" "))
