"""Conversations with knowledge bases, and the order of the conversation list."""

from tests.support.agents import CONVERSATIONS_PATH
from tests.support.api import create_base, get_status_and_code, get_success_json
from tests.support.identities import create_user


def create_conversation(client, base_code):
    return get_success_json(client.post(CONVERSATIONS_PATH, json={"bases": [base_code]}))["id"]


def post_question(client, base_code, conversation_id):
    body = {"bases": [base_code], "question": "When is lunch?", "conversationId": conversation_id}
    return client.post("/ai/rag/query", json=body)


def test_query_rejects_conversation_of_other_bases_or_owner(owner):
    base_code, other_code = create_base(owner), create_base(owner)
    conversation_id = create_conversation(owner, base_code)
    assert get_status_and_code(post_question(owner, other_code, conversation_id)) == (422, "INVALID_REQUEST")
    assert post_question(create_user(owner), base_code, conversation_id).status_code == 404
    assert get_success_json(post_question(owner, base_code, conversation_id))["turn"] == 1


def test_conversation_list_filters_by_base_and_pages_by_last_use(owner):
    base_code = create_base(owner)
    first_id, second_id, third_id = (create_conversation(owner, base_code) for _ in range(3))
    create_conversation(owner, create_base(owner))
    get_success_json(post_question(owner, base_code, first_id))
    parameters = {"base": base_code, "limit": 2}
    first_page = get_success_json(owner.get(CONVERSATIONS_PATH, params=parameters))
    last_page = get_success_json(
        owner.get(CONVERSATIONS_PATH, params=parameters | {"cursor": first_page["nextCursor"]})
    )
    assert [item["id"] for item in first_page["items"] + last_page["items"]] == [
        first_id,
        third_id,
        second_id,
    ]
