"""Stores a marker string for one person in every service. Holds must retain it, and erasures must delete it."""

from functools import partial

import psycopg
import pytest

from citewell.bizindex import BizIndex, Reference, Removal
from tests.memory.support import list_contents, save_memory
from tests.support.agents import CONVERSATIONS_PATH, ask_agent, create_agent
from tests.support.api import (
    KB_PATH,
    change_settings,
    create_base,
    get_status_and_code,
    get_success_json,
    search_base,
    upload_and_wait,
)
from tests.support.identities import create_embed_user, create_grant, create_user
from tests.support.retention import (
    create_hold,
    describe_person,
    find_tables_containing,
    find_traces,
    generate_marker,
    release_hold,
    set_retention,
    start_erasure,
    wait_for_receipt,
)
from tests.support.waiting import wait_until

CANONICAL_TABLES = {
    "control.memory",
    "control.memory_group",
    "knowledge.answer_rating",
    "knowledge.blob",
    "knowledge.business_reference",
    "knowledge.hit_log",
    "knowledge.passage",
    "runtime.conversation",
    "runtime.turn",
}
ERASER_NAMES = {
    "answer ratings",
    "answers and their evidence",
    "business references",
    "conversations",
    "file grants",
    "hit logs",
    "memories",
    "memory groups",
    "model usage",
    "rights to call agents",
    "source identity links",
    "summaries",
    "user mappings",
}
BLOCKED_ERASER_SQL = """
SELECT 1 FROM pg_locks WHERE relation = 'summary_set'::regclass AND NOT granted
  AND pid IN (SELECT pid FROM pg_locks WHERE relation = 'erased_count'::regclass)
"""


class PersonalData:
    def __init__(self, stack, tenant_admin, user):
        self.stack, self.tenant_admin, self.user, self.marker = stack, tenant_admin, user, generate_marker()
        self.base_code = create_base(tenant_admin)
        self.file = upload_and_wait(
            tenant_admin, self.base_code, "leave.md", "Employees get 25 days of annual leave."
        )
        self.customer = create_embed_user(tenant_admin)
        get_success_json(
            tenant_admin.post(
                "/api/user-mappings", json={"userId": user.id, **describe_person(self.customer)}
            )
        )
        create_grant(tenant_admin, self.base_code, user, fileId=self.file["id"], staged=True)
        self._link_source_identity()
        self._create_memories()
        self._create_conversation()
        self._create_business_reference()
        get_success_json(user.post("/v1/embeddings", json={"model": "local-embedding", "input": self.marker}))
        search_base(user, self.base_code, self.marker)
        usage_sql = "SELECT 1 FROM model_usage WHERE caller LIKE %s"
        wait_until(
            lambda: (
                stack.run_sql("gateway", usage_sql, [f"%{user.id}"])
                and self.find_tables_with_marker() >= CANONICAL_TABLES
            ),
            interval=1,
        )

    def _link_source_identity(self):
        # The row is inserted directly, because the API would check a source that this test does not need.
        connector_id, base_path = generate_marker(), f"{KB_PATH}/{self.base_code}"
        self.stack.run_sql(
            "knowledge",
            """INSERT INTO connector (id, base_id, name, type, config, folder, allows_private_addresses,
                                      reads_permissions, permissions_ttl_seconds)
               VALUES (%s, %s, 'Share', 'smb', '{}', '', false, true, 86400)""",
            [connector_id, get_success_json(self.tenant_admin.get(base_path))["id"]],
        )
        links = [{"sourceId": "S-1-5-21-1-2-3-1104", "subject": self.user.id}]
        get_success_json(
            self.tenant_admin.patch(
                f"{base_path}/connectors/{connector_id}/identities", json={"links": links}
            )
        )

    def _create_memories(self):
        get_success_json(self.user.post("/api/me/memories/groups", json={"name": self.marker}))
        save_memory(self.user, f"My codeword is {self.marker}", tags=[self.marker], semanticKey=self.marker)
        save_memory(self.customer, f"My order is {self.marker}", requestId="first")

    def _create_conversation(self):
        self.agent_code = create_agent(
            self.tenant_admin, [self.base_code], callers=[describe_person(self.user)]
        )
        self.answer = ask_agent(
            self.user, self.agent_code, f"{self.marker}: how many days of annual leave do employees get?"
        )
        self.conversation_path = f"{CONVERSATIONS_PATH}/{self.answer['conversationId']}"
        get_success_json(self.rate_answer("DOWN"))
        event = {
            "compactionId": "c1",
            "phase": "COMMITTED",
            "summary": f"They discussed {self.marker}.",
            "turns": [1, 1],
        }
        get_success_json(self.user.post(f"{self.conversation_path}/compactions", json=event))
        [self.summary] = wait_until(
            lambda: get_success_json(self.user.get(f"{self.conversation_path}/summaries"))["items"]
        )

    def _create_business_reference(self):
        index = get_success_json(self.tenant_admin.post("/api/business-indexes", json={"name": "Orders"}))
        self.index_path = f"/api/business-indexes/{index['id']}"
        key = get_success_json(
            self.tenant_admin.post(f"{self.index_path}/sync-keys", json={"sourceSystem": "shop"})
        )
        self.index_client = BizIndex(self.stack.url, key["id"], key["secret"])
        fields = {
            "index_text": f"Order {self.marker}",
            "metadata": {"note": self.marker},
            "owner": describe_person(self.customer),
        }
        self.index_client.upsert(
            [Reference(resource_type="order", resource_id="1", version=1, resolver_key="r", **fields)]
        )

    def rate_answer(self, rating):
        return self.user.put(
            f"/ai/answers/{self.answer['id']}/rating", json={"rating": rating, "comment": self.marker}
        )

    def find_tables_with_marker(self):
        return find_tables_containing(self.stack, self.marker)

    def find_stored_summary(self):
        return self.stack.run_sql("knowledge", "SELECT 1 FROM file WHERE id = %s", [self.summary["id"]])

    def run_cleanup_jobs(self):
        """Run every periodic job that deletes data, and wait until they have finished."""
        kind_condition = "kind ~ 'sweep$|expir|hits' AND id = kind"
        for service in ("control", "gateway", "knowledge", "runtime"):
            self.stack.run_sql(
                service, f"UPDATE job SET run_at = now() WHERE {kind_condition} AND NOT leased"
            )
        for service in ("control", "gateway", "knowledge", "runtime"):
            pending_jobs_sql = f"SELECT 1 FROM job WHERE {kind_condition} AND (leased OR run_at <= now())"
            wait_until(
                lambda service=service, pending_jobs_sql=pending_jobs_sql: (
                    not self.stack.run_sql(service, pending_jobs_sql)
                )
            )


@pytest.fixture
def personal_data(stack, tenant_admin, user):
    return PersonalData(stack, tenant_admin, user)


def test_erasure_removes_all_data_despite_outages_and_kills(stack, tenant_admin, user, personal_data):
    other_user = create_user(tenant_admin)
    save_memory(other_user, "Untouched")
    search_base(user, personal_data.base_code, f"{personal_data.marker} is still in the log's buffer")
    with psycopg.connect(stack.database_urls["knowledge"]) as locking_connection:
        # Knowledge's erasers block on this table, after part of their work is done.
        locking_connection.execute("LOCK TABLE summary_set")
        with stack.kill_temporarily("runtime"):
            erasure_id = start_erasure(tenant_admin, user)
            assert list_contents(user) == list_contents(personal_data.customer) == []
            assert "runtime" in wait_for_receipt(tenant_admin, erasure_id, "RUNNING")["waitingFor"]
        wait_until(lambda: stack.run_sql("knowledge", BLOCKED_ERASER_SQL))
        stack.kill("knowledge", "control-worker")
    stack.start("knowledge", "control-worker")
    receipt = wait_for_receipt(tenant_admin, erasure_id)
    assert find_traces(stack, personal_data.marker) == set()
    assert {eraser_name for eraser_name, line in receipt["lines"].items() if line["removed"]} >= ERASER_NAMES
    assert receipt["lines"]["memories"]["removed"] == 2
    assert receipt["lines"]["audit events"]["kept"] and receipt["outOfReach"] and not receipt["waitingFor"]
    assert (
        get_success_json(tenant_admin.get(f"/ai/agents/{personal_data.agent_code}"))["definition"]["callers"]
        == []
    )
    assert list_contents(other_user) == ["Untouched"]


def test_person_hold_blocks_deletion_in_every_service(stack, tenant_admin, user, personal_data):
    hold_id = create_hold(tenant_admin, person=describe_person(user))
    standalone_answer = get_success_json(
        user.post(
            "/ai/rag/query", json={"bases": [personal_data.base_code], "question": personal_data.marker}
        )
    )
    set_retention(tenant_admin, person=describe_person(user), maxSeconds=1)
    assert get_status_and_code(personal_data.rate_answer("UP")) == (409, "UNDER_HOLD")
    assert get_status_and_code(user.patch(personal_data.conversation_path, json={"title": "Harmless"})) == (
        409,
        "UNDER_HOLD",
    )
    assert get_status_and_code(tenant_admin.delete(personal_data.index_path)) == (409, "UNDER_HOLD")
    personal_data.index_client.remove([Removal(resource_type="order", resource_id="1", version=2)])
    get_success_json(
        user.delete(f"{personal_data.conversation_path}/summaries/{personal_data.summary['id']}")
    )
    assert get_success_json(user.get(f"{personal_data.conversation_path}/summaries"))["items"] == []
    change_settings(tenant_admin, personal_data.base_code, hitLogDays=0)
    receipt = wait_for_receipt(tenant_admin, erasure_id := start_erasure(tenant_admin, user), "HELD")
    assert {eraser_name for eraser_name, line in receipt["lines"].items() if line["held"]} >= ERASER_NAMES
    assert not any(line["removed"] for line in receipt["lines"].values() if not line["derived"])
    assert get_success_json(user.get(CONVERSATIONS_PATH))["items"] == list_contents(user) == []
    assert user.get(f"/ai/answers/{standalone_answer['id']}").status_code == 404
    get_success_json(tenant_admin.delete(f"{KB_PATH}/{personal_data.base_code}"))
    personal_data.run_cleanup_jobs()
    assert personal_data.find_tables_with_marker() >= CANONICAL_TABLES
    release_hold(tenant_admin, hold_id)
    wait_for_receipt(tenant_admin, erasure_id)
    assert find_traces(stack, personal_data.marker) == set()


def test_conversation_and_base_holds_retain_only_their_targets(stack, tenant_admin, user, personal_data):
    hold_ids = [
        create_hold(tenant_admin, conversationId=personal_data.answer["conversationId"]),
        create_hold(tenant_admin, kbCode=personal_data.base_code),
    ]
    file_path = f"{KB_PATH}/{personal_data.base_code}/files/{personal_data.file['id']}"
    get_success_json(user.delete(personal_data.conversation_path))
    upload_and_wait(
        tenant_admin, personal_data.base_code, "leave.md", "Employees get 30 days of annual leave."
    )
    get_success_json(tenant_admin.delete(file_path))
    assert search_base(tenant_admin, personal_data.base_code, "annual leave")["hits"] == []
    assert get_status_and_code(tenant_admin.post(f"{file_path}/purge")) == (409, "UNDER_HOLD")
    assert get_status_and_code(tenant_admin.delete(f"{KB_PATH}/{personal_data.base_code}")) == (
        409,
        "UNDER_HOLD",
    )
    set_retention(tenant_admin, kbCode=personal_data.base_code, maxSeconds=1)
    lines = wait_for_receipt(tenant_admin, erasure_id := start_erasure(tenant_admin, user), "HELD")["lines"]
    expected_held = {"answers and their evidence", "conversations", "summaries", "hit logs", "answer ratings"}
    assert {eraser_name for eraser_name, line in lines.items() if line["held"]} == expected_held
    personal_data.run_cleanup_jobs()
    revisions_sql = "SELECT 1 FROM file_revision WHERE file_id = %s"
    assert len(stack.run_sql("knowledge", revisions_sql, [personal_data.file["id"]])) == 2
    assert personal_data.find_stored_summary()
    for hold_id in hold_ids:
        release_hold(tenant_admin, hold_id)
    wait_for_receipt(tenant_admin, erasure_id)
    personal_data.run_cleanup_jobs()
    assert not personal_data.find_tables_with_marker() and not stack.run_sql(
        "knowledge", revisions_sql, [personal_data.file["id"]]
    )
    assert (
        tenant_admin.post(
            "/api/holds", json={"conversationId": personal_data.answer["conversationId"]}
        ).status_code
        == 404
    )


def test_held_erasure_removes_references_from_search(stack, tenant_admin, user, personal_data):
    create_hold(tenant_admin, person=describe_person(user))
    states_sql = "SELECT live FROM passage WHERE corpus_id = %s"
    index_id = personal_data.index_path.rpartition("/")[2]
    assert stack.run_sql("knowledge", states_sql, [index_id]) == [{"live": True}]
    wait_for_receipt(tenant_admin, start_erasure(tenant_admin, user), "HELD")
    assert stack.run_sql("knowledge", states_sql, [index_id]) == [{"live": False}]


def test_summary_retention_is_measured_from_latest_edit(stack, tenant_admin, user, personal_data):
    path = f"{personal_data.conversation_path}/summaries/{personal_data.summary['id']}"
    backdate_sql = "UPDATE {} SET created_at = now() - interval '2 days' WHERE {} = %s"
    stack.run_sql("knowledge", backdate_sql.format("file", "id"), [personal_data.summary["id"]])
    backdate_revisions = partial(
        stack.run_sql,
        "knowledge",
        backdate_sql.format("file_revision", "file_id"),
        [personal_data.summary["id"]],
    )
    backdate_revisions()
    get_success_json(
        user.put(path, json={"baseRevision": personal_data.summary["revision"], "text": "Edited today."})
    )
    set_retention(tenant_admin, conversationId=personal_data.answer["conversationId"], maxSeconds=86_400)
    personal_data.run_cleanup_jobs()
    set_retention(tenant_admin, person=describe_person(user), minSeconds=86_400)
    get_success_json(user.delete(path))
    assert personal_data.find_stored_summary()
    backdate_revisions()
    personal_data.run_cleanup_jobs()
    assert not personal_data.find_stored_summary()


def test_maximum_retention_deletes_personal_data_in_every_service(tenant_admin, user, personal_data):
    policy = {"person": describe_person(user), "maxSeconds": 1}
    previews = tenant_admin.post("/api/retention-policies", json=policy).json()["wouldDestroy"]
    previewed_kinds = {preview["data"] for preview in previews}
    assert previewed_kinds >= {"memories", "conversations", "summaries", "hit logs", "business references"}
    policy_id = set_retention(tenant_admin, **policy)

    def assert_data_deleted():
        personal_data.run_cleanup_jobs()
        assert personal_data.find_tables_with_marker() == set()
        return True

    wait_until(assert_data_deleted)
    get_success_json(tenant_admin.delete(f"/api/retention-policies/{policy_id}"))
    events = get_success_json(tenant_admin.get("/api/audit", params={"action": "retention.destroy"}))["items"]
    assert {event["resource"]["data"] for event in events} >= previewed_kinds - {"summaries"}
