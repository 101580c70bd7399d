from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from citewell_contracts.control import memories as api
from tests.memory.support import (
    ERASE_ALL,
    build_caller,
    delete_memory,
    edit_memory,
    get_memories_path,
    list_contents,
    recall_contents,
    save_memory,
    wait_for_outbox,
)
from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_embed_user, create_project, create_tenant, create_user
from tests.support.retention import (
    find_tables_containing,
    generate_marker,
    run_concurrently,
    send_signed_request,
)
from tests.support.waiting import wait_until

MEMORIES_PATH = "/api/me/memories"
DRINK_QUESTION = "what do I like to drink?"


def test_memories_are_visible_only_to_their_owner(admin, tenant_admin, user):
    clients = [
        user,
        create_user(tenant_admin),
        *(create_embed_user(tenant_admin, subject=user.id) for _ in range(2)),
    ]
    clients.append(create_embed_user(create_tenant(admin), subject=user.id))
    drinks = [f"My favourite drink is {name}" for name in ("oolong", "espresso", "cider", "kefir", "cocoa")]
    memories = [save_memory(client, drink) for client, drink in zip(clients, drinks, strict=True)]
    for client, drink, foreign_memory in zip(clients, drinks, [*memories[1:], memories[0]], strict=True):
        assert list_contents(client) == recall_contents(client, "favourite drink") == [drink]
        path = f"{get_memories_path(client)}/{foreign_memory['id']}"
        responses = [
            client.get(path),
            client.delete(path),
            edit_memory(client, foreign_memory, content="Taken over"),
        ]
        assert [response.status_code for response in responses] == [404] * 3


def test_memory_owner_is_derived_from_credential(tenant_admin, user):
    assert user.post(MEMORIES_PATH, json={"content": "Planted", "owner": tenant_admin.id}).status_code == 422
    assert user.get("/api/embed/memories").status_code == 403
    assert create_embed_user(tenant_admin).get(MEMORIES_PATH).status_code == 403
    assert user.get(MEMORIES_PATH, headers={"Authorization": ""}).status_code == 401


@pytest.mark.parametrize(
    ("memories", "questions", "unrelated_questions"),
    [
        (
            [
                "I prefer oolong tea",
                "My daughter is called Mia",
                "I work as a nurse in Leeds",
                "I am allergic to peanuts",
            ],
            [DRINK_QUESTION, "do I have children?", "what is my job?", "which foods must I avoid?"],
            ["why is the sky blue?", "how are diamonds made?", "what causes inflation?"],
        ),
        (
            ["我偏爱乌龙茶", "我的女儿叫小雨", "我在杭州的医院当护士", "我对花生过敏"],
            ["我喜欢喝什么？", "我有孩子吗？", "我的职业是什么？", "哪些食物我不能吃？"],
            ["天空为什么是蓝色的？", "钻石是怎么形成的？", "通货膨胀的原因是什么？"],
        ),
    ],
    ids=["English", "Chinese"],
)
def test_recall_matches_paraphrased_question(user, memories, questions, unrelated_questions):
    for memory in memories:
        save_memory(user, memory)
    results = [recall_contents(user, question, topK=2) for question in questions]
    assert results[0][0] == memories[0]
    assert all(memory in top_two for memory, top_two in zip(memories, results, strict=True))
    assert [recall_contents(user, question) for question in unrelated_questions] == [[]] * len(
        unrelated_questions
    )


def test_recall_returns_nothing_for_unrelated_query(user):
    save_memory(user, "I prefer oolong tea")
    assert recall_contents(user, "how does a jet engine work?") == []


def test_recall_without_memories_is_empty_and_not_partial(user):
    reply = get_success_json(user.post(f"{MEMORIES_PATH}/recall", json={"query": DRINK_QUESTION}))
    assert reply == {"items": [], "partial": False, "truncated": False}


def test_recall_respects_limits_and_returns_each_memory_once(user):
    long_text, short_text = (
        " ".join(f"Tea note number {number} is about oolong." for number in range(100)),
        "I drink oolong tea",
    )
    save_memory(user, long_text), save_memory(user, short_text)
    assert sorted(recall_contents(user, "oolong tea")) == [short_text, long_text]
    assert len(recall_contents(user, "oolong tea", topK=1)) == 1
    reply = get_success_json(
        user.post(f"{MEMORIES_PATH}/recall", json={"query": "oolong tea", "maxCharacters": 100})
    )
    assert ([item["content"] for item in reply["items"]], reply["truncated"]) == ([short_text], True)


def test_create_is_idempotent_by_request_id(user):
    post_memory = partial(user.post, MEMORIES_PATH, json={"content": "Once only", "requestId": "r1"})
    [memory_id] = {get_success_json(response)["id"] for response in run_concurrently(*[post_memory] * 4)}
    assert get_status_and_code(user.post(MEMORIES_PATH, json={"content": "Other", "requestId": "r1"})) == (
        409,
        "REQUEST_ID_REUSED",
    )
    delete_memory(user, {"id": memory_id})
    assert post_memory().status_code == 409
    assert list_contents(user) == []


def test_superseded_content_stays_only_in_history_until_that_is_deleted(stack, user):
    marker = generate_marker()
    first = save_memory(user, f"I live in {marker}", semanticKey="home")
    assert recall_contents(user, "where do I live?")
    assert save_memory(user, "I live in Porto", semanticKey="home")["id"] == first["id"]
    assert list_contents(user) == recall_contents(user, "where do I live?") == ["I live in Porto"]
    history_path = f"{MEMORIES_PATH}/{first['id']}/history"
    [entry] = get_success_json(user.get(history_path))["items"]
    assert (entry["content"], entry["validFrom"]) == (first["content"], first["validFrom"])
    assert get_success_json(user.get(f"{MEMORIES_PATH}/export"))["history"] == [entry]
    get_success_json(user.delete(history_path))
    assert not find_tables_containing(stack, marker)
    assert get_status_and_code(edit_memory(user, save_memory(user, "Other"), semanticKey="home")) == (
        409,
        "SEMANTIC_KEY_TAKEN",
    )


def test_concurrent_edits_of_one_revision_conflict(user):
    memory = save_memory(user, "I cycle to work", tags=["travel"], semanticKey="commute")
    edits = (
        partial(edit_memory, user, memory, content=f"I {verb} to work", semanticKey=None)
        for verb in ("walk", "row")
    )
    accepted, rejected = sorted(run_concurrently(*edits), key=lambda response: response.status_code)
    assert get_status_and_code(rejected) == (409, "REVISION_CONFLICT")
    assert (get_success_json(accepted)["tags"], get_success_json(accepted)["semanticKey"]) == (
        ["travel"],
        None,
    )
    assert recall_contents(user, "how do I get to work?") == [get_success_json(accepted)["content"]]


def test_expired_memory_is_hidden_immediately_and_then_deleted(stack, user):
    marker = generate_marker()
    memory = save_memory(
        user, f"The door code is {marker}", expiresAt=str(datetime.now(UTC) + timedelta(hours=1))
    )
    assert recall_contents(user, "door code")
    stack.run_sql("control", "UPDATE memory SET expires_at = now() WHERE id = %s", [memory["id"]])
    assert list_contents(user) == recall_contents(user, "door code") == []
    stack.run_sql("control", "UPDATE job SET run_at = now() WHERE kind = 'retention.sweep' AND NOT leased")
    wait_until(lambda: not find_tables_containing(stack, marker), interval=0.5)


def test_project_memory_is_recalled_only_in_its_project(tenant_admin):
    project, other = create_project(tenant_admin), create_project(tenant_admin)
    member, project_id = create_user(tenant_admin, scope=project), project["projectId"]
    save_memory(member, "Reports are due on Friday")
    assert save_memory(member, "Reports use the blue template", projectId=project_id)["scope"] == "PROJECT"
    assert recall_contents(member, "reports") == ["Reports are due on Friday"]
    assert len(recall_contents(member, "reports", projectId=project_id)) == 2
    assert (
        member.post(MEMORIES_PATH, json={"content": "Elsewhere", "projectId": other["projectId"]}).status_code
        == 404
    )


def test_memories_can_be_grouped_filtered_and_exported(tenant_admin, user):
    group = get_success_json(user.post(f"{MEMORIES_PATH}/groups", json={"name": "Food"}))["id"]
    save_memory(user, "Évite le céleri", groupId=group, type="RULE", tags=["diet"])
    save_memory(user, "100% remote")
    for filters in ({"groupId": group}, {"type": "RULE"}, {"tag": "diet"}, {"query": "CéLERI"}):
        assert list_contents(user, **filters) == ["Évite le céleri"]
    assert list_contents(user, query="%") == ["100% remote"]
    assert tenant_admin.post(MEMORIES_PATH, json={"content": "Not mine", "groupId": group}).status_code == 404
    get_success_json(user.put(f"{MEMORIES_PATH}/groups/{group}", json={"name": "Diet"}))
    export = get_success_json(user.get(f"{MEMORIES_PATH}/export"))
    assert ([item["name"] for item in export["groups"]], len(export["items"])) == (["Diet"], 2)
    get_success_json(user.delete(f"{MEMORIES_PATH}/groups/{group}"))
    assert get_success_json(user.get(f"{MEMORIES_PATH}/groups"))["items"] == []
    assert [item["groupId"] for item in get_success_json(user.get(MEMORIES_PATH))["items"]] == [None, None]


def test_memory_routes_reject_invalid_input(user):
    past_time = "2020-01-01T00:00:00Z"
    for body in (
        {"content": " \n"},
        {"content": "x" * 4001},
        {"content": "a\0"},
        {"content": "a", "validFrom": "2999-01-01T00:00:00Z"},
        {"content": "a", "expiresAt": past_time},
    ):
        assert user.post(MEMORIES_PATH, json=body).status_code == 422
    assert user.post(f"{MEMORIES_PATH}/erase-all", json={"confirmation": "yes"}).status_code == 422


def test_erase_all_deletes_only_the_owners_memories(stack, tenant_admin, user):
    other, marker = create_user(tenant_admin), generate_marker()
    for number in range(250):
        save_memory(user, f"Fact {number} {marker}")
    other_contents = [save_memory(other, f"Fact {number}")["content"] for number in range(3)]
    assert get_success_json(user.post(f"{MEMORIES_PATH}/erase-all", json=ERASE_ALL)) == {"erased": 250}
    assert list_contents(user) == recall_contents(user, "fact") == []
    assert sorted(list_contents(other)) == sorted(recall_contents(other, "fact")) == other_contents
    wait_for_outbox(tenant_admin)
    assert not find_tables_containing(stack, marker)


def test_runtime_saves_recalls_and_checks_memories_for_caller(stack, tenant_admin, user):
    send_request = partial(send_signed_request, stack, "runtime", caller=build_caller(tenant_admin, user))
    saved = send_request(api.AGENT_SAVE, api.NewMemory(content="I prefer oolong tea"))
    assert [item.id for item in send_request(api.AGENT_RECALL, api.Recall(query=DRINK_QUESTION)).items] == [
        saved.id
    ]
    ids = api.MemoryIds(ids=[saved.id, save_memory(tenant_admin, "Someone else's")["id"]])
    assert send_request(api.CHECK_MEMORIES, ids).revisions == {saved.id: saved.revision}
    delete_memory(user, {"id": saved.id})
    assert send_request(api.CHECK_MEMORIES, ids).revisions == {}
    audit_events = stack.run_sql(
        "control", "SELECT action FROM audit_event WHERE subject = %s ORDER BY id", [user.id]
    )
    assert [row["action"] for row in audit_events] == ["memory.create", "memory.delete"]
