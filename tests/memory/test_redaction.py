"""Deleting a memory redacts the answers and summaries that were derived from it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.memory.support import ERASE_ALL, delete_memory, save_memory
from tests.support.agents import CONVERSATIONS_PATH, ask_agent, call_tool, create_agent
from tests.support.api import create_base, get_success_json
from tests.support.retention import create_hold, find_tables_containing, generate_marker, release_hold
from tests.support.waiting import wait_until

QUESTION = "What is my favourite drink?"
RECALL_NODE = {"type": "recall_memory"}


def save_marked_memory(user):
    marker = generate_marker()
    return marker, save_memory(user, f"My favourite drink is {marker} tea.")


def list_items(user, answer, collection):
    return get_success_json(user.get(f"{CONVERSATIONS_PATH}/{answer['conversationId']}/{collection}"))[
        "items"
    ]


def post_summary(user, answer, text, phase="COMMITTED"):
    event = {"compactionId": phase, "phase": phase, "summary": text, "recentTurns": [f"Not {text}"]}
    return get_success_json(
        user.post(f"{CONVERSATIONS_PATH}/{answer['conversationId']}/compactions", json=event)
    )["id"]


def find_ids_containing(stack, marker, table="turn", column="answer"):
    return [
        row["id"] for row in stack.run_sql("runtime", f"SELECT id FROM {table} WHERE {column} ~ %s", [marker])
    ]


def wait_until_marker_deleted(stack, marker):
    """Wait until no table contains `marker`. The `turn` table is checked first, as a full scan is slow."""
    wait_until(
        lambda: not find_ids_containing(stack, marker) and not find_tables_containing(stack, marker),
        timeout=60,
    )


def test_memory_deletion_redacts_answers_and_summaries_unless_held(stack, tenant_admin, user):
    agent = create_agent(tenant_admin, [], workflow=[RECALL_NODE, {"type": "answer"}])
    save_memory(user, "My bicycle is green.")
    unrelated_answer = ask_agent(user, agent, "Which colour is my bicycle?")
    marker, memory = save_marked_memory(user)
    unheld_answer, held_answer = ask_agent(user, agent, QUESTION), ask_agent(user, agent, QUESTION)
    summary_ids = [
        post_summary(user, answer, f"They like {marker} tea.") for answer in (unheld_answer, held_answer)
    ]
    wait_until(
        lambda: list_items(user, unheld_answer, "summaries") and list_items(user, held_answer, "summaries")
    )
    post_summary(user, held_answer, f"They may like {marker} tea.", "STARTED")
    hold_id = create_hold(tenant_admin, conversationId=held_answer["conversationId"])

    delete_memory(user, memory)
    wait_until(
        lambda: not list_items(user, unheld_answer, "summaries") + list_items(user, held_answer, "summaries"),
        timeout=60,
    )
    assert find_ids_containing(stack, marker) == [held_answer["id"]] and find_ids_containing(
        stack, marker, "compaction", "summary"
    )
    stored_files = stack.run_sql("knowledge", "SELECT id FROM file WHERE id = ANY(%s)", [summary_ids])
    assert stored_files == [{"id": summary_ids[1]}]

    release_hold(tenant_admin, hold_id)
    stack.run_sql("knowledge", "UPDATE job SET run_at = now() WHERE kind = 'summaries.expire' AND NOT leased")
    wait_until_marker_deleted(stack, marker)
    [turn], [compaction] = (
        list_items(user, unheld_answer, "turns"),
        list_items(user, unheld_answer, "compactions"),
    )
    assert (turn["question"], turn["withheld"], compaction["error"]["code"]) == (
        QUESTION,
        True,
        "MEMORY_DELETED",
    )
    assert "green" in list_items(user, unrelated_answer, "turns")[0]["answer"]


@pytest.mark.parametrize("has_expired", [False, True], ids=["deleted", "expired"])
def test_removed_memory_redacts_only_citing_answers_until_erase_all(
    stack, tenant_admin, user, provider, has_expired
):
    answer_node = {"type": "answer", "chatInstanceId": provider.register_instance(tenant_admin, "CHAT")}
    agent = create_agent(tenant_admin, [], workflow=[RECALL_NODE, answer_node], evidencePolicy="OPTIONAL")
    marker, memory = save_marked_memory(user)
    uncited_text = f"The office opens at {generate_marker()}."
    provider.replies += [f"{marker} tea [1].", QUESTION, uncited_text, QUESTION, "Unknown."]
    citing_answer = ask_agent(user, agent, QUESTION)
    conversation_id = citing_answer["conversationId"]
    ask_agent(user, agent, "When does the office open?", conversation_id)
    assert list_items(user, citing_answer, "turns")[0]["citations"][0]["text"] == memory["content"]

    if has_expired:
        stack.run_sql("control", "UPDATE memory SET expires_at = now() WHERE id = %s", [memory["id"]])
        stack.run_sql(
            "control", "UPDATE job SET run_at = now() WHERE kind = 'retention.sweep' AND NOT leased"
        )
    else:
        delete_memory(user, memory)
    assert [turn["answer"] for turn in list_items(user, citing_answer, "turns")] == ["", uncited_text]
    wait_until(lambda: not find_ids_containing(stack, marker))
    assert [turn["withheld"] for turn in list_items(user, citing_answer, "turns")] == [True, False]
    ask_agent(user, agent, "And on Sundays?", conversation_id)
    assert uncited_text not in str(provider.get_request_bodies("chat/completions"))

    assert get_success_json(user.post("/api/me/memories/erase-all", json=ERASE_ALL)) == {"erased": 0}
    assert [turn["withheld"] for turn in list_items(user, citing_answer, "turns")] == [True, True, False]
    wait_until(lambda: not find_ids_containing(stack, uncited_text))


def test_erase_all_redacts_rewritten_queries_and_answer_in_progress(stack, tenant_admin, user, provider):
    answer_node = {"type": "answer", "chatInstanceId": provider.register_instance(tenant_admin, "CHAT")}
    agent_code = create_agent(
        tenant_admin, [create_base(tenant_admin)], workflow=[RECALL_NODE, {"type": "retrieve"}, answer_node]
    )
    marker, _ = save_marked_memory(user)
    provider.replies += [f"{marker} tea [1].", f"Is my favourite drink, {marker} tea, hot?", "Yes [1]."]
    first_answer = ask_agent(user, agent_code, QUESTION)
    assert (
        marker
        in ask_agent(user, agent_code, "Is it hot?", first_answer["conversationId"])["evidence"][0]["query"]
    )
    provider.replies.append(f"{marker} tea [1].")
    with ThreadPoolExecutor(1) as executor:
        with provider.hold_requests():
            future = executor.submit(ask_agent, user, agent_code, QUESTION)
            wait_until(lambda: provider.held_count)
            get_success_json(user.post("/api/me/memories/erase-all", json=ERASE_ALL))
            wait_until(lambda: not find_ids_containing(stack, marker), timeout=60)
        assert marker in future.result()["answer"]
    hit_log_sql = "SELECT question FROM hit_log WHERE principal_key LIKE %s AND question = %s"
    wait_until(lambda: len(stack.run_sql("knowledge", hit_log_sql, [f"%:{user.id}", QUESTION])) == 2)
    wait_until_marker_deleted(stack, marker)


def test_external_agent_query_is_not_logged_after_memory_recall(stack, tenant_admin, user):
    agent = create_agent(tenant_admin, [create_base(tenant_admin)])
    conversation = get_success_json(user.post(CONVERSATIONS_PATH, json={"agentCode": agent}))["id"]
    marker, _ = save_marked_memory(user)

    def post_tool_call(tool, query, **binding):
        return user.post(f"/ai/tools/{tool}", json={"arguments": {"query": query}, **binding})

    assert marker in post_tool_call("recall_memory", QUESTION, conversationId=conversation).text
    get_success_json(post_tool_call("search_local_memory", f"{marker} tea", conversationId=conversation))
    get_success_json(post_tool_call("search_local_memory", f"hot {marker} tea", agentCode=agent))
    call_tool(tenant_admin, "search_local_memory", {"query": "coffee"}, agentCode=agent)
    hit_log_sql, pattern = (
        "SELECT question FROM hit_log WHERE principal_key LIKE %s",
        f"{tenant_admin.tenant_id}:%",
    )
    assert wait_until(lambda: stack.run_sql("knowledge", hit_log_sql, [pattern])) == [{"question": "coffee"}]
