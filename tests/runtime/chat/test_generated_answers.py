"""Answers that a chat model writes: what the model is sent, and what is done with its reply."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.agents import CONVERSATIONS_PATH, ask_agent, create_agent, parse_events
from tests.support.api import (
    KB_PATH,
    change_settings,
    create_base,
    get_success_json,
    search_base,
    upload_and_wait,
    upload_file,
    wait_for_file,
)
from tests.support.commands import CliRunner
from tests.support.identities import create_user
from tests.support.provider import Reply
from tests.support.waiting import wait_until

QUESTION = "How many days of annual leave do employees get each year?"
VALVE_QUESTION = "Who checks valve 77?"


@pytest.fixture(scope="module")
def valve_manual(admin):
    """The code of a knowledge base whose ten best passages exceed a small context window."""
    code = create_base(admin, childSize=500, childMax=700)
    sentence = "Valve {} is checked by the night shift and logged in the red book."
    upload_and_wait(admin, code, "valves.txt", " ".join(map(sentence.format, range(250))))
    return code


@pytest.fixture
def post_query(admin, handbook, chat_model_id):
    def post_query(question=QUESTION, base_code=handbook, path="query", **options):
        body = {"bases": [base_code], "question": question, "chatInstanceId": chat_model_id}
        return admin.post(f"/ai/rag/{path}", json=body | options)

    return post_query


def get_chat_requests(provider):
    return provider.get_request_bodies("chat/completions")


def get_prompt_passages(provider):
    content = get_chat_requests(provider)[-1]["messages"][-3]["content"]
    return [json.loads(line) for line in content.split("\n")[1:-1]]


def count_prompt_tokens(body):
    """Count like a tokenizer that needs one token per 3.5 characters, which is more than English does."""
    return sum(len(message["content"] or "") for message in body["messages"]) / 3.5


def test_model_gets_passages_below_default_threshold_unless_min_relevance_is_set(
    admin, handbook, provider, post_query
):
    question = "When does my vacation expire?"
    relevant_count = len(search_base(admin, handbook, question)["hits"])
    get_success_json(post_query(question))
    assert len(get_prompt_passages(provider)) == 3 > relevant_count
    get_success_json(post_query(question, minRelevance=0.5))
    assert len(get_prompt_passages(provider)) == relevant_count


def test_model_gets_neighbors_of_best_hit_and_can_cite_them(admin, provider, post_query):
    base_code = create_base(admin, childSize=50, childMax=90, childrenPerParent=1, topK=1)
    paragraphs = [
        "The lobby has a fountain and several tall plants in pots.",
        "To reset the boiler, first turn the black dial to zero.",
        "Then wait for 45 seconds until the green lamp is steady.",
        "Visitors sign the register at the front desk on arrival.",
    ]
    upload_and_wait(admin, base_code, "site.txt", "\n\n".join(paragraphs))
    provider.answer = lambda body: "Wait for 45 seconds [2]."
    answer = get_success_json(post_query("How do I reset the boiler?", base_code))
    assert [passage["text"] for passage in get_prompt_passages(provider)] == paragraphs[:3]
    assert [citation["text"] for citation in answer["citations"]] == [paragraphs[2]]


def test_each_of_several_questions_gets_its_evidence(admin, provider, post_query):
    facts = {
        "How long must a password be?": "A password must be at least 14 characters long.",
        "What is the hotel limit per night?": "The hotel limit is 140 euros per night.",
        "When does the canteen open?": "The canteen opens at 11:30.",
        "Who repairs the printers?": "Facilities staff repair the printers.",
    }
    base_code = create_base(admin, topK=2)
    for file in [upload_file(admin, base_code, f"{n}.txt", text) for n, text in enumerate(facts.values())]:
        wait_for_file(admin, base_code, file["id"])
    get_success_json(post_query(" ".join(facts), base_code))
    assert {passage["text"] for passage in get_prompt_passages(provider)} == set(facts.values())

    # Without punctuation between the questions, the model splits them.
    provider.replies.append("\n".join(f"- {question}" for question in facts))
    get_success_json(
        post_query("Tell me the password length, hotel limit, canteen hours and printer repairs", base_code)
    )
    assert {passage["text"] for passage in get_prompt_passages(provider)} == set(facts.values())


def test_weak_first_question_is_rewritten_with_node_options(admin, handbook, provider, chat_model_id):
    question = "Can I keep my vacation?"
    assert not search_base(admin, handbook, question)["hits"]
    answer_node = {"type": "answer", "chatInstanceId": chat_model_id, "temperature": 0.25, "maxTokens": 99}
    code = create_agent(admin, [handbook], workflow=[{"type": "retrieve"}, answer_node])
    provider.replies += ["When does unused leave expire?", "On 31 March [1].", QUESTION, "25 days [1]."]
    answer = ask_agent(admin, code, question)
    assert (answer["outcome"], answer["evidence"][1]["query"]) == (
        "ANSWERED",
        "When does unused leave expire?",
    )
    assert ask_agent(admin, code, "How many?", answer["conversationId"])["answer"] == "25 days [1]."
    assert [(body["temperature"], body["max_tokens"]) for body in get_chat_requests(provider)] == [
        (0.25, 99)
    ] * 4


def test_prompt_fits_unknown_context_window_and_grows_with_known_one(
    admin, valve_manual, provider, post_query
):
    provider.answer = lambda body: "The night shift [1][10]."
    answer = get_success_json(post_query(VALVE_QUESTION, valve_manual))
    assert count_prompt_tokens(get_chat_requests(provider)[-1]) < 4096 - 500
    assert "Valve 77 " in get_prompt_passages(provider)[0]["text"]
    assert answer["answer"] == "The night shift [1]."  # The tenth hit did not fit, so it cannot be cited.

    large_model_id = provider.register_instance(admin, "CHAT", contextTokens=32_000)
    answer = get_success_json(post_query(VALVE_QUESTION, valve_manual, chatInstanceId=large_model_id))
    assert answer["answer"] == "The night shift [1][10]."


def test_long_history_and_its_summary_fit_context_window(admin, valve_manual, provider):
    code = create_agent(admin, [valve_manual], provider.register_instance(admin, "CHAT", contextTokens=2000))
    long_answer = "The night shift does it [1]." + " It is logged in the book." * 100
    provider.answer = lambda body: long_answer if body.get("stream") else VALVE_QUESTION
    conversation_id = None
    for _ in range(7):
        answer = ask_agent(admin, code, VALVE_QUESTION, conversation_id)
        conversation_id = answer["conversationId"]
        assert answer["outcome"] == "ANSWERED"
    # The history exceeds the character limit of compaction, which then runs in the background.
    wait_until(
        lambda: get_success_json(admin.get(f"{CONVERSATIONS_PATH}/{conversation_id}"))["compactedTurns"]
    )
    assert max(map(count_prompt_tokens, get_chat_requests(provider))) < 1600


def test_tool_results_fit_context_window(admin, valve_manual, provider, chat_model_id):
    code = create_agent(
        admin, [valve_manual], workflow=[{"type": "tool_loop", "chatInstanceId": chat_model_id}]
    )
    search_reply = Reply(tool_calls=[("search_local_memory", {"query": "valve checked by the night shift"})])
    provider.answer = lambda body: "The night shift [1][5]." if body.get("tool_choice") else search_reply
    assert ask_agent(admin, code, VALVE_QUESTION)["answer"] == "The night shift [1]."
    assert max(map(count_prompt_tokens, get_chat_requests(provider))) < 4096 - 500


def test_question_over_context_window_is_rejected_without_chat_call(admin, provider, post_query):
    small_model_id = provider.register_instance(admin, "CHAT", contextTokens=512)
    problem = post_query(QUESTION[:-1] * 40, chatInstanceId=small_model_id).json()
    assert (problem["code"], "`contextTokens`" in problem["detail"]) == ("INVALID_REQUEST", True)
    assert get_chat_requests(provider) == []


def test_truncated_reply_is_marked_in_every_interface(
    stack, admin, handbook, provider, chat_model_id, post_query, tmp_path
):
    provider.answer = lambda body: Reply("You get 25 days [1]. They expire on", finish_reason="length")
    answer = get_success_json(post_query())
    assert answer["truncated"] and get_success_json(admin.get(f"/ai/answers/{answer['id']}"))["truncated"]
    assert parse_events(post_query(path="stream"))[-2][1]["answer"]["truncated"]
    body = {
        "model": f"agent:{create_agent(admin, [handbook], chat_model_id)}",
        "messages": [{"role": "user", "content": QUESTION}],
    }
    (choice,) = get_success_json(admin.post("/v1/chat/completions", json=body))["choices"]
    assert (choice["finish_reason"], "cut off" in choice["message"]["content"]) == ("length", True)
    assert '"finish_reason":"length"' in admin.post("/v1/chat/completions", json=body | {"stream": True}).text
    citewell = CliRunner(tmp_path, CITEWELL_URL=stack.url, CITEWELL_API_KEY=stack.api_key)
    assert "cut off" in citewell("ask", handbook, QUESTION, "--model", chat_model_id).err


@pytest.mark.parametrize(
    ("path", "opening", "pause_seconds"),
    [("query", "Passage", 0.8), ("stream", "Passage", 0), ("stream", "Okay, passage", 0.8)],
)
def test_reasoning_without_opening_tag_is_discarded(provider, post_query, path, opening, pause_seconds):
    deltas = [f"{opening} [1] is irrelevant. So I refuse.", pause_seconds, "</thi", "nk>\nI do not know."]
    provider.replies.append(Reply(deltas))
    response = post_query(path=path)
    assert '"outcome":"NO_EVIDENCE"' in response.text and "irrelevant" not in response.text


def test_stream_fails_if_it_has_sent_reasoning_and_then_waits_for_closing_tag(provider, post_query):
    provider.answer = lambda body: Reply(
        ["Passage [1] is relevant. So I answer.", 1.5, "</think>25 days [1]."]
    )
    *events, (last_name, problem) = parse_events(post_query(path="stream"))
    assert "is relevant" in "".join(data["text"] or "" for _, data in events)
    assert (last_name, problem["code"]) == ("error", "MODEL_GAVE_NO_ANSWER")
    *events, _ = parse_events(post_query(path="stream"))
    assert "".join(data["text"] or "" for _, data in events) == "25 days [1]."


def test_unsupported_sentence_is_not_presented_as_cited(admin, provider, post_query):
    provider.replies += ["You get 400 days of vacation [1].", "You get 25 days [1]. They expire in June [1]."]
    answer = get_success_json(post_query())
    assert (answer["outcome"], answer["citations"], "400" in answer["answer"]) == ("NO_EVIDENCE", [], False)
    assert answer["related"][0]["fileName"] == "leave.md"
    assert get_success_json(admin.get(f"/ai/answers/{answer['id']}/trace"))["unsupportedValues"] == ["400"]
    assert (
        get_success_json(post_query())["answer"] == "You get 25 days [1]. They expire in June [unverified]."
    )


def test_prompt_contains_current_date_and_file_details(admin, provider, post_query):
    base_code, metadata = create_base(admin), {"status": "superseded"}
    upload_and_wait(
        admin,
        base_code,
        "old.md",
        "Employees get 20 days of annual leave each year.",
        metadata=json.dumps(metadata),
    )
    dates = {datetime.now(UTC).date().isoformat()}
    answer = get_success_json(post_query(base_code=base_code))
    dates.add(datetime.now(UTC).date().isoformat())
    (passage,) = get_prompt_passages(provider)
    assert (passage["metadata"], passage["modifiedAt"]) == (metadata, answer["related"][0]["modifiedAt"][:10])
    assert any(date in get_chat_requests(provider)[-1]["messages"][0]["content"] for date in dates)


def test_default_chat_instance_writes_answers_only_from_its_own_base(
    admin, handbook, provider, chat_model_id
):
    base_code, viewer = create_base(admin), create_user(admin)
    upload_and_wait(admin, base_code, "leave.md", "Employees get 25 days of annual leave each year.")
    change_settings(admin, base_code, chatInstanceId=chat_model_id)
    assert get_success_json(admin.get(f"{KB_PATH}/{base_code}"))["chatInstanceId"] == chat_model_id
    provider.answer = lambda body: "Written: 25 days [1]."
    request = {"bases": [base_code], "question": QUESTION}
    assert get_success_json(viewer.post("/ai/rag/query", json=request))["answer"] == "Written: 25 days [1]."
    for options in ({"extractive": True}, {"bases": [base_code, handbook]}):
        assert (
            "Written" not in get_success_json(viewer.post("/ai/rag/query", json=request | options))["answer"]
        )
    assert len(get_chat_requests(provider)) == 1
