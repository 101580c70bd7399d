import pytest

from citewell_runtime.generation.rewriting import is_compound_question, split_question


@pytest.mark.parametrize(
    ("question", "expected_parts"),
    [
        ("If I am sick, what do I do? Thanks.", []),
        ("What is on https://example.com/page?id=3 today?", []),
        ("How much leave do I get and who approves it?", ["How much leave do I get", "who approves it?"]),
        ("1. Leave days\n2. Hotel limit", ["Leave days", "Hotel limit"]),
        ("年假有几天？住宿费上限是多少？", ["年假有几天？", "住宿费上限是多少？"]),
    ],
)
def test_split_question_separates_only_independent_parts(question, expected_parts):
    assert split_question(question) == expected_parts


@pytest.mark.parametrize(
    ("question", "is_compound"),
    [
        ("Tell me the leave days, the hotel limit and the dress code", True),
        ("年假有几天，住宿费上限是多少", True),
        ("What are the terms and conditions?", False),
        ("如果我生病了，应该怎么请假", False),
    ],
)
def test_is_compound_question_detects_several_requests_in_one_sentence(question, is_compound):
    assert is_compound_question(question) is is_compound
