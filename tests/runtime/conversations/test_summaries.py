import json

import pytest

from tests.support.agents import CONVERSATIONS_PATH, ask_agent, call_tool, create_agent
from tests.support.api import KB_PATH, create_base, generate_name, get_success_json, upload_and_wait
from tests.support.identities import create_grant, create_user
from tests.support.waiting import wait_until

BUDGET = "The budget for the harbour project is 50 thousand euros."
QUESTION = "What is the budget for the harbour project?"


class ConversationClient:
    def __init__(self, client, conversation_id=None):
        self.client = client
        self.id = conversation_id or get_success_json(client.post(CONVERSATIONS_PATH, json={}))["id"]
        self.path = f"{CONVERSATIONS_PATH}/{self.id}"

    def post_event(self, compaction_id, phase, **details):
        return self.client.post(
            f"{self.path}/compactions", json={"compactionId": compaction_id, "phase": phase, **details}
        )

    def list_items(self, collection):
        return get_success_json(self.client.get(f"{self.path}/{collection}"))["items"]

    def wait_for_ingestion(self):
        wait_until(lambda: all(item["state"] != "COMMITTED" for item in self.list_items("compactions")))
        wait_until(lambda: all(item["status"] == "READY" for item in self.list_items("summaries")))
        return self.list_items("summaries")

    def commit_summary(self, summary, **details):
        get_success_json(self.post_event(generate_name(), "COMMITTED", summary=summary, **details))
        return self.wait_for_ingestion()

    def search_texts(self):
        result = get_success_json(self.client.post(f"{self.path}/summaries/search", json={"query": QUESTION}))
        return [hit["text"] for hit in result["hits"]]


@pytest.fixture
def conversation(admin):
    return ConversationClient(create_user(admin))


def test_only_committed_compaction_is_indexed_and_repeated_events_are_idempotent(conversation):
    get_success_json(
        conversation.post_event("never", "STARTED", summary="The harbour project's budget is still a draft.")
    )
    get_success_json(
        conversation.post_event("dropped", "ABORTED", summary="The harbour project has no budget.")
    )
    assert conversation.post_event("dropped", "COMMITTED").status_code == 409
    details = {"turns": [1, 8], "events": [0, 41], "occurredAt": "2026-05-04T10:00:00Z"}
    for _ in range(2):
        get_success_json(conversation.post_event("twice", "STARTED", summary=BUDGET, **details))
        get_success_json(conversation.post_event("twice", "COMMITTED"))
        (summary,) = conversation.wait_for_ingestion()
    assert details.items() <= summary.items()
    assert conversation.search_texts() == [BUDGET]


def test_commit_before_summary_waits_for_summary(conversation):
    assert (
        get_success_json(conversation.post_event("late", "COMMITTED"))["error"]["code"] == "SUMMARY_MISSING"
    )
    get_success_json(conversation.post_event("late", "STARTED", summary=BUDGET))
    assert [summary["text"] for summary in conversation.wait_for_ingestion()] == [BUDGET]


def test_ingestion_drops_duplicates_and_keeps_corrections(stack, conversation):
    unique_summaries = [
        "客户同意延期。",
        "客户不同意延期。",
        "Sales signs.",
        "Legal signs.",
        BUDGET,
        BUDGET.replace("50", "80"),
    ]
    for summary in (*unique_summaries, unique_summaries[-1]):
        get_success_json(conversation.post_event(generate_name(), "COMMITTED", summary=summary))
    summaries = conversation.commit_summary(
        "Lunch is at noon.", recentTurns=["Lunch is at noon.", "Zebrawood, then."]
    )
    assert [summary["text"] for summary in summaries] == unique_summaries[::-1]
    assert [item["state"] for item in conversation.list_items("compactions")[:2]] == ["DUPLICATE"] * 2
    assert not stack.run_sql(
        "runtime", "SELECT 1 FROM compaction WHERE recent_turns::text LIKE '%Zebrawood%'"
    )


def test_summaries_are_isolated_by_conversation(admin, conversation):
    (summary,) = conversation.commit_summary(BUDGET, turns=[3, 9])
    user, other = conversation.client, ConversationClient(conversation.client)
    other.commit_summary("The kitchen will be painted green.")
    base_code = create_base(admin)

    def search_summaries(**binding):
        return call_tool(
            user,
            "search_local_memory",
            {"query": QUESTION, "scope": "conversation"},
            bases=[base_code],
            **binding,
        )

    (passage,) = search_summaries(conversationId=conversation.id)["passages"]
    assert (passage["text"], passage["locator"]) == (BUDGET, {"turns": [3, 9]})
    assert BUDGET not in json.dumps([search_summaries(conversationId=other.id), other.search_texts()])
    assert (search_summaries()["searched"], search_summaries()["passages"]) == (["knowledge"], [])
    read_request = {"arguments": {"sourceUri": passage["sourceUri"]}, "bases": [base_code]}
    for client, conversation_id, expected_status in (
        (user, conversation.id, 200),
        (user, other.id, 404),
        (admin, conversation.id, 404),
    ):
        assert (
            client.post(
                "/ai/tools/read_local_source", json=read_request | {"conversationId": conversation_id}
            ).status_code
            == expected_status
        )
    assert user.get(f"{other.path}/summaries/{summary['id']}").status_code == 404


def test_summary_can_be_edited_rolled_back_and_deleted(conversation):
    (summary,) = conversation.commit_summary(BUDGET)
    client, path = conversation.client, f"{conversation.path}/summaries/{summary['id']}"
    edit = {"baseRevision": summary["revision"], "text": BUDGET.replace("50", "80")}
    get_success_json(client.put(path, json=edit))
    assert client.put(path, json=edit).status_code == 409
    conversation.wait_for_ingestion()
    assert conversation.search_texts() == [edit["text"]]
    get_success_json(client.post(f"{path}/rollback", json={"revision": summary["revision"]}))
    conversation.wait_for_ingestion()
    assert conversation.search_texts() == [BUDGET]
    assert [item["kind"] for item in get_success_json(client.get(f"{path}/revisions"))["items"]] == [
        "ROLLBACK",
        "EDIT",
        "UPLOAD",
    ]
    get_success_json(client.delete(path))
    assert conversation.search_texts() == conversation.list_items("summaries") == []


def test_deleted_summary_can_be_restored_until_it_is_purged(stack, conversation):
    (summary,) = conversation.commit_summary(BUDGET)
    client, path = conversation.client, f"{conversation.path}/summaries/{summary['id']}"
    get_success_json(client.delete(path))
    assert client.get(path).status_code == 404
    deleted_path = f"{conversation.path}/summaries?deleted=true"
    assert [item["id"] for item in get_success_json(client.get(deleted_path))["items"]] == [summary["id"]]
    assert get_success_json(client.post(f"{path}/restore"))["text"] == BUDGET
    conversation.wait_for_ingestion()
    assert conversation.search_texts() == [BUDGET]
    get_success_json(client.delete(path))
    get_success_json(client.post(f"{path}/purge"))
    assert client.post(f"{path}/restore").status_code == 404
    assert not stack.run_sql("knowledge", "SELECT 1 FROM file WHERE id = %s", [summary["id"]])


def test_deleted_summary_is_purged_after_restore_period(stack, conversation):
    (summary,) = conversation.commit_summary(BUDGET)
    get_success_json(conversation.client.delete(f"{conversation.path}/summaries/{summary['id']}"))
    statement = "UPDATE file SET deleted_at = now() - interval '31 days' WHERE id = %s RETURNING id"
    assert stack.run_sql("knowledge", statement, [summary["id"]])
    stack.run_sql("knowledge", "UPDATE job SET run_at = now() WHERE kind = 'summaries.expire' AND NOT leased")
    wait_until(lambda: not stack.run_sql("knowledge", "SELECT 1 FROM file WHERE id = %s", [summary["id"]]))


def test_ingestion_reports_outage_and_is_idempotent_after_worker_kill(stack, conversation):
    with stack.kill_temporarily("knowledge"):
        get_success_json(conversation.post_event("one", "COMMITTED", summary=BUDGET))
        assert wait_until(lambda: conversation.list_items("compactions")[0]["error"])["code"] == "UNAVAILABLE"
        stack.kill("runtime-worker")
    stack.start("runtime-worker")
    conversation.wait_for_ingestion()
    # Simulate a worker that was killed after Knowledge committed the summary, but before its own commit.
    reset_sql = "UPDATE compaction SET state = 'FAILED', summary = %s WHERE conversation_id = %s RETURNING id"
    (row,) = stack.run_sql("runtime", reset_sql, [BUDGET, conversation.id])
    get_success_json(conversation.client.post(f"{conversation.path}/compactions/{row['id']}/retry"))
    assert len(conversation.wait_for_ingestion()) == 1
    assert (
        conversation.list_items("compactions")[0] | {"state": "STORED", "error": None}
        == conversation.list_items("compactions")[0]
    )


def test_summary_is_withheld_when_its_source_is_unreadable(admin, conversation):
    base_code, user = create_base(admin, accessMode="FILE_GRANTS"), conversation.client
    grant_id = create_grant(
        admin, base_code, user, fileId=upload_and_wait(admin, base_code, "budget.md", BUDGET)["id"]
    )
    assert call_tool(
        user, "search_local_memory", {"query": QUESTION}, bases=[base_code], conversationId=conversation.id
    )["passages"]
    (summary,) = conversation.commit_summary(BUDGET)
    get_success_json(admin.delete(f"{KB_PATH}/{base_code}/grants/{grant_id}"))
    assert [(item["withheld"], item["text"]) for item in conversation.list_items("summaries")] == [(True, "")]
    assert conversation.search_texts() == []
    assert user.get(f"{conversation.path}/summaries/{summary['id']}/revisions").status_code == 403


def test_long_conversation_is_compacted_and_its_summary_is_cited(stack, admin, provider, chat_model_id):
    def generate_reply(body):
        instruction, last_message = body["messages"][0]["content"], body["messages"][-1]["content"]
        if "Rewrite" in instruction:
            return json.loads(last_message)["question"]
        return BUDGET if "Summarise" in instruction else "Noted [1]."

    provider.answer = generate_reply
    code = create_agent(admin, [create_base(admin)], chat_model_id, evidencePolicy="OPTIONAL")
    conversation = ConversationClient(
        admin, ask_agent(admin, code, "Quillwort opens this talk.")["conversationId"]
    )
    for number in range(12):
        ask_agent(admin, code, f"Remark {number}.", conversation.id)
    wait_until(lambda: get_success_json(admin.get(conversation.path))["compactedTurns"] == 9)
    assert [summary["turns"] for summary in conversation.wait_for_ingestion()] == [[1, 9]]
    citations = ask_agent(admin, code, QUESTION, conversation.id)["citations"]
    assert [(item["kind"], item["text"]) for item in citations] == [("SUMMARY", BUDGET)]
    assert conversation.list_items("turns")[-1]["citations"] == citations
    assert "Quillwort" not in json.dumps(provider.get_request_bodies("chat/completions")[-1])
    assert not stack.run_sql("knowledge", "SELECT 1 FROM passage WHERE text LIKE '%Quillwort%'")


@pytest.mark.parametrize("deletion_method", ["delete", "erase"])
def test_summaries_are_deleted_with_conversation_or_owner(stack, admin, conversation, deletion_method):
    marker = generate_name("marker")
    conversation.commit_summary(f"The code word is {marker}.")
    if deletion_method == "delete":
        get_success_json(conversation.client.delete(conversation.path))
    else:
        get_success_json(
            admin.post(
                "/api/erasures",
                json={"person": {"subject": conversation.client.id}, "confirmation": "ERASE_PERSON"},
            )
        )
    remaining_rows_sql = """SELECT 1 FROM passage WHERE text LIKE %(like)s
              UNION SELECT 1 FROM summary_set WHERE conversation_id = %(id)s
              UNION SELECT 1 FROM blob WHERE content LIKE %(like)s::text::bytea"""
    wait_until(
        lambda: (
            not stack.run_sql("knowledge", remaining_rows_sql, {"like": f"%{marker}%", "id": conversation.id})
        )
    )
    wait_until(
        lambda: not stack.run_sql("runtime", "SELECT 1 FROM conversation WHERE id = %s", [conversation.id])
    )
