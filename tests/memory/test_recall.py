"""Tests of how recall uses time, conflicts and the context of dialogue turns."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell_knowledge.memories.candidates import Candidate
from citewell_knowledge.memories.conflicts import asks_about_past, prefer_newer_memories
from citewell_knowledge.memories.periods import find_period
from tests.memory.support import edit_memory, recall_contents, save_memory
from tests.support.agents import ask_agent, create_agent
from tests.support.api import get_success_json

PERIOD_WORDS = "last in 0 29 31 february 2023 - 13 月 前 年 ago years the past winter"
NOW = datetime(2027, 1, 8, 12, tzinfo=UTC)


def test_newer_address_precedes_older_one_and_duplicates_appear_once(tenant_admin, user):
    old = save_memory(user, "I live at 12 Elm Street, Boston", validFrom="2020-03-01T00:00:00Z")
    duplicate = save_memory(user, "Typo", validFrom="2020-03-01T00:00:00Z")
    get_success_json(edit_memory(user, duplicate, content=old["content"]))
    new = save_memory(user, "I moved to Oregon last month")
    items = get_success_json(user.post("/api/me/memories/recall", json={"query": "Where do I live"}))["items"]
    assert [(item["content"], item["outdatedBy"]) for item in items] == [
        (new["content"], None),
        (old["content"], new["id"]),
    ]
    for query in ("Where do I live today?", "Where do I live this year?"):
        assert recall_contents(user, query) == [new["content"], old["content"]]
    assert recall_contents(user, "Where did I live in 2020?")[0] == old["content"]
    agent = create_agent(tenant_admin, [], workflow=[{"type": "recall_memory"}, {"type": "answer"}])
    answer = ask_agent(user, agent, "Where do I live?")["answer"]
    assert "Oregon" in answer and "Boston" not in answer


def test_move_to_product_does_not_outdate_home(tenant_admin, user):
    save_memory(user, "I live in Oregon")
    save_memory(user, "We moved to Slack last week")
    items = get_success_json(user.post("/api/me/memories/recall", json={"query": "Where do I live?"}))[
        "items"
    ]
    assert (items[0]["content"], items[0]["outdatedBy"]) == ("I live in Oregon", None)
    agent = create_agent(tenant_admin, [], workflow=[{"type": "recall_memory"}, {"type": "answer"}])
    assert "Oregon" in ask_agent(user, agent, "Where do I live?")["answer"]


def test_question_about_period_returns_only_its_memories(user):
    may = find_period("last May", datetime.now(UTC)).start
    save_memory(user, "I adopted a beagle", validFrom=str(may.replace(day=20)))
    save_memory(user, "I may say no to the offer", validFrom=str(may.replace(month=3)))
    save_memory(user, "I started cello lessons")
    for query in ("what did I say last May?", f"我{may.year}年5月说过什么？"):
        assert recall_contents(user, query) == ["I adopted a beagle"]
    assert recall_contents(user, "What happened in 1999?") == []


def test_dialogue_turn_is_found_through_the_question_that_it_answers(user):
    for number in range(20):
        save_memory(user, f"Ana: How was day {number} of your course?")
        save_memory(user, f"Ben: Day {number} was fine, thank you.")
        if number == 10:
            save_memory(user, "Ana: What did you name the new puppy?")
            save_memory(user, "Ben: Biscuit! I picked it myself.")
    assert "Ben: Biscuit! I picked it myself." in recall_contents(user, "What is Ben's puppy named?", topK=2)
    assert recall_contents(user, "What is my blood type?") == []


@pytest.mark.parametrize(
    ("older", "newer", "expected"),
    [
        ("I live in Boston", "We've just relocated to Leeds", True),
        ("My address is 4 Oak Road", "I moved to Oregon", True),
        ("I work at Acme", "I started a new job at Birch", True),
        ("My favourite colour is blue", "My favourite colour is green", True),
        ("My phone number is 555 0100", "My new phone number is 555 0199", True),
        ("The report is due on 5 October", "The report was moved to 9 October", True),
        ("I drink coffee", "I don't drink coffee anymore", True),
        ("I no longer drink coffee", "I drink coffee again", True),
        ("My employer is Acme", "I work for Birch", True),
        ("I work as a nurse", "I got a job as a teacher", True),
        ("I drive a Fiat", "I now drive an Audi", True),
        ("我喝咖啡", "我不再喝咖啡", True),
        ("我在华为工作", "我上个月入职了小米", True),
        ("我最喜欢的颜色是蓝色", "我现在最喜欢的颜色是绿色", True),
        ("我的电话是5550100", "我的新电话是5550199", True),
        ("我住在北京", "我上个月搬到了成都", True),
        ("I live in Hebden Bridge", "I moved to São Paulo last month", True),
        ("I live in Boston", "I moved to the Netherlands", True),
        ("I live in Boston", "I moved to northern Italy in March", True),
        ("I live in Boston", "I moved to Sisters, Oregon", True),
        ("I live in Boston", "I moved from Boston to Hebden Bridge", True),
        ("I live in Boston", "We moved into a small flat", True),
        ("I live in Boston", "I moved to 4 Oak Close", True),
        ("i live in boston", "i moved to new york last year", True),
        ("I live in Oregon", "We moved to Slack last week", False),
        ("I live in Oregon", "I moved to Marketing in March", False),
        ("I live in Oregon", "I moved to a new team", False),
        ("I live in Oregon", "We moved to mobile banking", False),
        ("I live in Oregon", "We moved to Google Drive", False),
        ("I live in Oregon", "We moved from Jira to Linear", False),
        ("I live in Oregon", "I live in fear of spiders", False),
        ("We moved to Slack", "I moved to Oregon", False),
        ("我住在北京", "我搬到了靠窗的工位", False),
        # A pattern with an ambiguous repetition would never finish on this text.
        ("我住在北京", "刚" * 150, False),
        ("I live in Boston", "My sister moved to Oregon", False),
        ("Ana: I live in Boston", "Ben: I moved to Oregon", False),
        ("I live in Boston", "I used to live in Oregon", False),
        ("I live at 12 Elm Street, Boston", "I live in Boston", False),
        ("I work at Acme", "I work as a nurse", False),
        ("I like tea", "I like coffee", False),
        ("I drink coffee", "I do not drink coffee after noon", False),
        ("My favourite colour is blue", "My favourite food is ramen", False),
        ("我住在北京", "我妈妈搬到了成都", False),
    ],
)
def test_only_conflicting_newer_memory_is_preferred(older, newer, expected):
    ranked = [Candidate("old", 1, NOW.replace(year=2020), 1, older), Candidate("new", 1, NOW, 2, newer)]
    assert (prefer_newer_memories(ranked, 10)[0].id == "new") is expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Where do I live today?", False),
        ("What is my address this year?", False),
        ("I moved last month. Where do I live?", False),
        ("How old is my dog?", False),
        ("我今年住在哪里", False),
        ("my address in 2020", True),
        ("Where did I live this year?", True),
        ("我去年住在哪里", True),
    ],
)
def test_only_past_tense_or_past_period_asks_about_past(query, expected):
    assert asks_about_past(query, find_period(query, NOW), NOW) is expected


@pytest.mark.parametrize(
    ("query", "start", "end"),
    [
        ("what did I say last May?", "2026-05-01", "2026-06-01"),
        ("last January", "2026-01-01", "2026-02-01"),
        ("plans in January", "2027-01-01", "2027-02-01"),
        ("on 3 July, 2023", "2023-07-03", "2023-07-04"),
        ("on Sept 3rd", "2026-09-03", "2026-09-04"),
        ("the last week of August 2023", "2023-08-01", "2023-09-01"),
        ("last summer", "2026-06-01", "2026-09-01"),
        ("last week", "2026-12-28", "2027-01-04"),
        ("in the past two days", "2027-01-06", "2027-01-09"),
        ("three months ago", "2026-10-01", "2026-11-01"),
        ("last Friday", "2027-01-01", "2027-01-02"),
        ("去年五月我说了什么", "2026-05-01", "2026-06-01"),
        ("上个月", "2026-12-01", "2027-01-01"),
    ],
)
def test_find_period_resolves_expression(query, start, end):
    assert [bound.date() for bound in find_period(query, NOW)[:2]] == list(
        map(date.fromisoformat, (start, end))
    )


def test_find_period_ignores_verbs_and_names():
    assert not any(
        find_period(query, NOW) for query in ("may I march?", "is April in May's team?", "fall ill")
    )


@given(st.lists(st.sampled_from(PERIOD_WORDS.split())))
def test_find_period_returns_nonempty_period_or_none(words):
    for separator in (" ", ""):
        period = find_period(separator.join(words), NOW)
        assert period is None or period.start < period.end
