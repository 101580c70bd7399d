"""The support check: which sentences keep their citation markers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell_contracts.runtime.answers import Citation
from citewell_runtime.generation.support.checker import SupportChecker
from citewell_runtime.generation.support.filtering import SupportFilter

ID_FIELDS = dict.fromkeys(["base", "segmentId", "fileId", "fileName", "fileRevision", "sourceUri"], "x")
LEAVE_PASSAGES = ("Employees get 20 days of leave.", "Unused leave expires on 31 March.")


def create_checker(*texts, question="What applies?"):
    fields = ID_FIELDS | {"matchedText": "", "score": 1, "locator": {}, "modifiedAt": "2019-06-17T00:00:00Z"}
    passages = {
        number: Citation.model_validate(fields | {"number": number, "text": text})
        for number, text in enumerate(texts, 1)
    }
    return SupportChecker(passages, question)


def filter_deltas(deltas):
    support_filter = SupportFilter(create_checker(*LEAVE_PASSAGES), "[?]")
    text = "".join(map(support_filter.filter_text, deltas)) + support_filter.flush_buffer()
    return text, support_filter.cited_numbers


@pytest.mark.parametrize(
    ("passage", "sentence", "expected_values"),
    [
        ("You get 20 days.", "You get 400 days of vacation.", ["400"]),
        ("You get 200 days.", "You get 20 days.", ["20"]),
        ("You get twenty-five days.", "You get 25 days, and one request is enough.", []),
        ("You get 20 days.", "You get four hundred days.", ["four hundred"]),
        ("The budget is $1,500,000.00.", "The budget is 1.5 million dollars.", []),
        ("The budget is 5 million.", "The budget is 5 billion.", ["5 billion"]),
        ("In millions: sales | 3,190", "Sales were 3.19 billion.", []),
        ("Der Satz ist 0,38 Euro.", "The rate is 0.38 euros.", []),
        ("Depot 7,120,45", "Depot 7 has a limit of 45.", []),
        ("It expires on 31 March 2026.", "It expires on 2026-03-31.", []),
        ("It expires on 31 March.", "It expires on 31 May.", ["May"]),
        ("The office closes at 17:00.", "The office closes at 5 p.m.", []),
        ("Use version 7.1.2.", "Use version 7.1.3.", ["7.1.3"]),
        ("Submit the form.", "3. Submit the form on page 4.", []),
        ("You get 20 days.", "As of 17 June 2019, you get 20 days.", []),
        ("You get 20 days.", "You get 17 days.", ["17"]),
        ("Mary Smith approves requests.", "Ask Mary Jones.", ["Jones"]),
        ("Mary Smith approves requests.", "Oluwaseun approves requests.", ["Oluwaseun"]),
        ("Paid Time Off is unlimited.", "Generally, the PTO Policy sets no limit.", []),
        ("Leave is 20 days.", "**Yearly Entitlement:** 20 days.", []),
        ("年假为十五天，三月三十一日到期。", "年假有15天，3月31日到期，十分方便。", []),
        ("年假为15天。", "年假有二十天。", ["二十"]),
        ("预算为3万元。", "预算是30000元。", []),
        ("由张伟在北京审批。", "由王芳在上海审批。", ["王芳", "上海"]),
        ("由张伟在北京审批，需要5天。", "It is approved by Zhang Wei in Beijing within 5 days.", []),
    ],
)
def test_find_unsupported_values_compares_values_in_any_notation(passage, sentence, expected_values):
    assert create_checker(passage).find_unsupported_values(sentence, [1]) == expected_values


@pytest.mark.parametrize(
    ("sentence", "expected_values"),
    [
        ("Yes, you get 40 days.", ["40"]),
        ("You cannot take 40 days.", []),
        ("Of the 40 days, 20 are paid.", []),
        ("At Initech you get 20 days.", ["Initech"]),
    ],
)
def test_find_unsupported_values_does_not_accept_question_as_evidence(sentence, expected_values):
    checker = create_checker(*LEAVE_PASSAGES, question="Do I get 40 days at Initech?")
    assert checker.find_unsupported_values(sentence, [1]) == expected_values


FILTER_CASES = [
    ("You get 20 days [1]. They expire in March [2].", None, [1, 2]),
    ("You get 20 days until 31 March [1][2].", None, [1, 2]),
    ("You get 20 days [1], e.g. until 31 March. [2] Enjoy 3 trips.", None, [1, 2]),
    ("You get 20 days [2].", "You get 20 days [?].", []),
    ("You get 400 days. [1][2] Until March [2].", "You get 400 days. [?] Until March [2].", [2]),
    ("You get 400 days.[1] Until March.[2]", "You get 400 days.[?] Until March.[2]", [2]),
    ("According to [1], you get 400 days.", "According to [?], you get 400 days.", []),
    ("You get 400 days.\n\nSource: [1]", "You get 400 days.\n\nSource: [?]", []),
    ("You get 400 days.\n[1]", "You get 400 days.\n[?]", []),
    ("1. Take 20 days [1]\n2. Take 7 more [1]\n", "1. Take 20 days [1]\n2. Take 7 more [?]\n", [1]),
    ("年假有20天[1]。另有8天。[1]", "年假有20天[1]。另有8天。[?]", [1]),
    ("```\nrows[2] = 5\n```\nYou get 20 days [1] [9]", "```\nrows[2] = 5\n```\nYou get 20 days [1]", [1]),
]


@pytest.mark.parametrize(("text", "expected_text", "expected_numbers"), FILTER_CASES)
def test_support_filter_replaces_markers_of_unsupported_sentences(text, expected_text, expected_numbers):
    assert filter_deltas([text]) == (expected_text or text, expected_numbers)


@given(
    st.lists(st.sampled_from(["20", "400", " days", "March", ".", "。", " ", "\n", "[1]", "[2]", "[9]", ","]))
)
def test_support_filter_output_does_not_depend_on_delta_boundaries(fragments):
    text = "".join(fragments)
    assert filter_deltas(list(text)) == filter_deltas([text])
