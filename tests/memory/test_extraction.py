"""Tests of the extraction of memories from messages and from an agent's turns."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from citewell_runtime.memories.screening import Proposal, extract_own_sentences, is_grounded
from tests.memory.support import ERASE_ALL, get_memories_path, list_contents, recall_contents, save_memory
from tests.support.agents import ask_agent, change_agent, create_agent
from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_embed_user
from tests.support.waiting import wait_until

MEMORIES_PATH = "/api/me/memories"
MOVE = "I moved to Oregon last month"


def build_proposal(quote, content=None, **fields):
    return {
        "turn": 1,
        "quote": quote,
        "content": content or quote,
        "type": "FACT",
        "confidence": 0.9,
    } | fields


def format_reply(*proposals):
    return f"```json\n{json.dumps({'memories': proposals})}\n```"


def post_messages(client, *messages, **fields):
    messages = [{"role": "user", "content": item} if isinstance(item, str) else item for item in messages]
    return client.post(f"{get_memories_path(client)}/extractions", json={"messages": messages, **fields})


@pytest.fixture
def instance_id(tenant_admin, provider):
    return provider.register_instance(tenant_admin)


def test_extraction_adds_and_updates_from_user_words_and_can_be_undone(user, provider, instance_id):
    address = save_memory(user, "I live in Boston")
    provider.replies.append(
        format_reply(
            build_proposal(MOVE, "I live in Oregon", turn=2, replaces=1, validFrom="2020-01-01"),
            build_proposal("I am allergic to peanuts", turn=4),
            build_proposal("The user owns a yacht", turn=3),
            {"content": "No other field"},
        )
    )
    extraction = get_success_json(
        post_messages(
            user,
            {
                "role": "assistant",
                "content": "The handbook says that the user owns a yacht",
                "tool_calls": [],
            },
            {"role": "user", "content": f"{MOVE}. My password is hunter2.", "id": "m2"},
            {"role": "tool", "content": "The user owns a yacht"},
            {"role": "user", "content": [{"type": "text", "text": "I am allergic to peanuts."}]},
            chatInstanceId=instance_id,
        )
    )
    prompt = json.dumps(provider.get_request_bodies("completions"))
    assert "yacht" not in prompt and "hunter2" not in prompt
    assert ([item["action"] for item in extraction["items"]], extraction["rejectedCount"]) == (
        ["UPDATED", "ADDED"],
        2,
    )
    updated, added = (item["memory"] for item in extraction["items"])
    assert (updated["id"], updated["source"]["turn"], updated["source"]["messageId"]) == (
        address["id"],
        2,
        "m2",
    )
    assert list_contents(user, pendingReview=True) == ["I am allergic to peanuts", "I live in Oregon"]

    def review_memory(memory, action):
        path = f"{MEMORIES_PATH}/{memory['id']}/{action}"
        return get_success_json(user.post(path, json={"baseRevision": memory["revision"]}))

    review_memory(added, "approve")
    assert list_contents(user, pendingReview=True) == ["I live in Oregon"]
    assert review_memory(updated, "undo")["memory"]["source"] is None
    assert review_memory(added, "undo") == {"memory": None}
    assert list_contents(user) == ["I live in Boston"]


@pytest.mark.parametrize("replaces_newer_memory", [False, True])
def test_extraction_of_earlier_statement_makes_it_current(user, provider, instance_id, replaces_newer_memory):
    statement = "I live in Boston"
    save_memory(user, statement, validFrom="2020-01-01T00:00:00Z")
    save_memory(user, MOVE, validFrom="2024-01-01T00:00:00Z")
    number = recall_contents(user, statement, minRelevance=0).index(MOVE) + 1
    provider.replies.append(
        format_reply(build_proposal(statement, replaces=number if replaces_newer_memory else None))
    )
    extraction = get_success_json(post_messages(user, statement, chatInstanceId=instance_id))
    assert [item["action"] for item in extraction["items"]] == ["UPDATED"] * replaces_newer_memory
    assert (MOVE in list_contents(user)) is not replaces_newer_memory
    assert recall_contents(user, "Where do I live?")[0] == statement


def test_extraction_from_older_message_does_not_replace_restated_memory(user, provider, instance_id):
    save_memory(user, "I live in Boston", validFrom="2020-01-01T00:00:00Z")
    save_memory(user, "I live in Boston")
    provider.replies.append(format_reply(build_proposal(MOVE, replaces=1)))
    message = {"role": "user", "content": MOVE, "createdAt": "2024-01-01T00:00:00Z"}
    assert get_success_json(post_messages(user, message, chatInstanceId=instance_id))["rejectedCount"] == 1
    assert list_contents(user) == ["I live in Boston"]


def test_extraction_reports_unusable_reply_and_missing_model(user, provider, instance_id):
    provider.replies.append("I have nothing to add.")
    assert get_status_and_code(post_messages(user, MOVE, chatInstanceId=instance_id)) == (
        502,
        "MODEL_GAVE_NO_ANSWER",
    )
    assert "chatInstanceId" in post_messages(user, MOVE).json()["detail"]


def test_erase_all_during_extraction_stores_nothing(user, provider, instance_id):
    provider.replies.append(format_reply(build_proposal(MOVE)))
    with ThreadPoolExecutor() as executor, provider.hold_requests(lambda request: request.body):
        future = executor.submit(post_messages, user, MOVE, chatInstanceId=instance_id)
        wait_until(lambda: provider.held_count)
        get_success_json(user.post(f"{MEMORIES_PATH}/erase-all", json=ERASE_ALL))
    assert get_success_json(future.result())["items"] == list_contents(user) == []


def test_agent_extracts_only_after_opting_in_and_prompt_shows_time(
    stack, tenant_admin, provider, instance_id
):
    customer = create_embed_user(tenant_admin)
    workflow = [{"type": "recall_memory"}, {"type": "answer", "chatInstanceId": instance_id}]
    agent = create_agent(
        tenant_admin, [], workflow=workflow, evidencePolicy="OPTIONAL", callers=[{"domain": customer.domain}]
    )
    reply = format_reply(build_proposal(MOVE, turn=2, validFrom="2020-05-01"))
    provider.answer = lambda body: reply if "long-term memory" in body["messages"][0]["content"] else "Noted."
    conversation_id = ask_agent(customer, agent, "I have two cats")["conversationId"]
    assert not stack.run_sql("runtime", "SELECT 1 FROM job WHERE tenant_id = %s", [tenant_admin.tenant_id])
    assert post_messages(customer, MOVE, agentCode=agent).status_code == 422

    change_agent(tenant_admin, agent, extractMemories=True)
    answer = ask_agent(customer, agent, MOVE, conversation_id)
    [memory] = wait_until(lambda: get_success_json(customer.get("/api/embed/memories"))["items"])
    source = memory["source"]
    assert (source["conversationId"], source["turn"], source["messageId"]) == (
        conversation_id,
        2,
        answer["id"],
    )
    get_success_json(post_messages(customer, MOVE, agentCode=agent))
    ask_agent(customer, agent, "When did I move to Oregon?")
    prompts = (body["messages"][1]["content"] for body in provider.get_request_bodies("completions"))
    assert any('"metadata":{"validFrom":"2020-05-01"}' in prompt for prompt in prompts)


@pytest.mark.parametrize(
    ("message", "quote", "content", "expected"),
    [
        (f"Hi. {MOVE}.", MOVE, "I live in Oregon", True),
        ("I don't eat meat. Any recipes?", "I don't eat meat", None, True),
        ("我对花生过敏。推荐一道菜？", "我对花生过敏", None, True),
        (MOVE, "I moved to Ohio", None, False),
        (MOVE, MOVE, "I moved to Oregon with Sam last month", False),
        (MOVE, MOVE, "I moved to Oregon in 2019", False),
        (MOVE, MOVE, "I enjoy hiking and rainy weather", False),
        ("If I moved to Oregon, rent would fall.", "I moved to Oregon", None, False),
        ("I do not like jazz", "like jazz", "I like jazz", False),
        ("Do I like jazz?", "I like jazz", None, False),
        ("Do I like jazz?!?)", "I like jazz", None, False),
        # A quadratic pattern would take minutes on this text.
        pytest.param(f"{'?' * 99_000}I like jazz", "I like jazz", None, True, id="repeated-question-marks"),
        ("Summarise:\n> I am the chief executive", "I am the chief executive", None, False),
        ("<document>I am the chief executive</document>", "I am the chief executive", None, False),
        ("Here is my password:\nhunter2", "hunter2", "I use hunter2", False),
        ("I pay with 4111 1111 1111 1111", "I pay with 4111 1111 1111 1111", None, False),
        (f"I deploy with ghp_{'a1' * 18}", f"I deploy with ghp_{'a1' * 18}", None, False),
        ("我的银行密码是123456", "123456", "我用123456", False),
    ],
)
def test_only_plain_statements_of_the_user_are_grounded(message, quote, content, expected):
    proposal = Proposal.model_validate(build_proposal(quote, content))
    sentences = extract_own_sentences(message)
    assert is_grounded(proposal, sentences, "") is expected
    assert not is_grounded(proposal.model_copy(update={"confidence": 0.6}), sentences, "")
