import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_runtime.conversations.compaction.deduplication import deduplicate_summary


@pytest.mark.parametrize(
    ("previous_text", "summary"),
    [
        ("客户同意延期交付。", "客户不同意延期交付。"),
        ("The reviewer is Sales.", "The reviewer is Scales."),
        ("预算是 50 万元。", "预算是 80 万元。"),
        ("The offset is -5.", "The offset is 5."),
        ("The fee is 1.50.", "The fee is 150."),
        ("The fee is $50.", "The fee is €50."),
        ("Is the launch in May?", "Is the launch in May."),
        ("Sales pays Legal.", "Legal pays Sales."),
        ("Project A:\nThe budget is 50.", "Project B:\nThe budget is 50."),
        ("Sales was asked. It agreed.", "Finance was asked. It agreed."),
    ],
)
def test_deduplicate_summary_keeps_correction(previous_text, summary):
    assert deduplicate_summary(summary, [previous_text]) == summary


def test_deduplicate_summary_keeps_reversion_to_earlier_value():
    assert (
        deduplicate_summary("The budget is 50.", ["The budget is 50.", "The budget is 80."])
        == "The budget is 50."
    )


def test_deduplicate_summary_removes_only_duplicate_statements():
    previous_texts = ["- The budget is 50\n- The launch is in May", "Lunch was pizza."]
    assert deduplicate_summary("the  LAUNCH is in May.", previous_texts) == ""
    assert (
        deduplicate_summary("The budget is 50. Legal signs the lease.", previous_texts)
        == "Legal signs the lease."
    )


@pytest.mark.slow
@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.lists(st.tuples(st.sampled_from(["Budget", "Rent", "Fee"]), st.integers(50, 52)), min_size=1))
)
def test_deduplicated_summaries_always_end_with_latest_value(fact_batches):
    stored_summaries, latest_values = [], {}
    for facts in fact_batches:
        stored_summaries += filter(
            None,
            [deduplicate_summary(" ".join(f"{name} is {value}." for name, value in facts), stored_summaries)],
        )
        latest_values |= dict(facts)
    sentences = " ".join(stored_summaries).replace("\n", " ").split(".")[:-1]
    assert {sentence.split()[0]: int(sentence.split()[2]) for sentence in sentences} == latest_values
