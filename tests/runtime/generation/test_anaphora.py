import pytest

from citewell_runtime.generation.anaphora import has_anaphora


@pytest.mark.parametrize(
    "question",
    [
        "When does it expire?",
        "What did it allow?",
        "What is the deadline to use it?",
        "Who is their manager?",
        "And for interns?",
        "Why?",
        "那实习生呢？",
        "它多少钱",
    ],
)
def test_has_anaphora_detects_follow_up(question):
    assert has_anaphora(question)


@pytest.mark.parametrize(
    "question",
    [
        "How many days of leave do employees get?",
        "How do I contact IT support?",
        "Can employees carry over their leave?",
        "Is it okay to bring a dog?",
        "How long does it take to get a badge?",
        "I lost my company laptop, how do I report it?",
        "其他费用怎么报销？",
    ],
)
def test_has_anaphora_ignores_standalone_question(question):
    assert not has_anaphora(question)
