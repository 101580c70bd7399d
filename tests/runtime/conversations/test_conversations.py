import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.agents import AGENTS_PATH, CONVERSATIONS_PATH, ask_agent, change_agent, create_agent
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait
from tests.support.identities import create_embed_user, create_grant, create_user
from tests.support.waiting import wait_until

QUESTION = "How many days of annual leave do employees get each year?"


def list_turns(client, conversation):
    return get_success_json(client.get(f"{CONVERSATIONS_PATH}/{conversation}/turns"))["items"]


def test_follow_up_is_resolved_without_chat_model(admin, handbook):
    code = create_agent(admin, [handbook])
    conversation = ask_agent(admin, code, QUESTION)["conversationId"]
    assert "31 March" in ask_agent(admin, code, "When does it expire?", conversation)["answer"]
    assert ask_agent(admin, code, "Where is Mars, and is it red?", conversation)["outcome"] == "NO_EVIDENCE"
    assert [turn["turn"] for turn in list_turns(admin, conversation)] == [1, 2, 3]


def test_follow_up_is_rewritten_by_chat_model(admin, handbook, provider, chat_model_id):
    code, rewritten_query = (
        create_agent(admin, [handbook], chat_model_id),
        "When does unused annual leave expire?",
    )
    provider.replies += ["25 days [1].", rewritten_query, "On 31 March [1]."]
    answer = ask_agent(admin, code, "Until when?", ask_agent(admin, code, QUESTION)["conversationId"])
    assert (answer["answer"], answer["evidence"][0]["query"]) == ("On 31 March [1].", rewritten_query)
    messages = provider.get_request_bodies("chat/completions")[-1]["messages"]
    assert [message["content"] for message in messages[1:3]] == [QUESTION, "25 days."]


def test_conversation_is_accessible_only_to_its_owner(admin, handbook):
    code, owner = create_agent(admin, [handbook]), create_user(admin)
    conversation = ask_agent(owner, code, QUESTION)["conversationId"]
    path = f"{CONVERSATIONS_PATH}/{conversation}"
    for suffix in ("", "/turns", "/summaries", "/compactions"):
        assert admin.get(path + suffix).status_code == 404
    body = {"question": QUESTION, "conversationId": conversation}
    assert (
        admin.post(f"{AGENTS_PATH}/{code}/ask", json=body).status_code
        == admin.delete(path).status_code
        == 404
    )
    assert get_success_json(owner.patch(path, json={"title": "Leave"}))["turns"] == 1
    assert [item["title"] for item in get_success_json(owner.get(CONVERSATIONS_PATH))["items"]] == ["Leave"]


def test_revoked_grant_withholds_earlier_turns_from_caller_and_model(admin, provider, chat_model_id):
    base_code, reader = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    bonus_file = upload_and_wait(admin, base_code, "bonus.md", "The director's bonus is 7351 euros.")
    grant_id = create_grant(admin, base_code, reader, fileId=bonus_file["id"])
    code = create_agent(admin, [base_code], chat_model_id, evidencePolicy="OPTIONAL")
    provider.replies += ["It is 7351 euros [1].", "Which planet has rings?", "Saturn. And 7351, as I said."]
    first_answer = ask_agent(reader, code, "What is the director's bonus?")
    conversation = first_answer["conversationId"]
    assert ask_agent(reader, code, "Which planet has rings?", conversation)["citations"] == []
    assert "7351" in list_turns(reader, conversation)[0]["citations"][0]["text"]

    get_success_json(admin.delete(f"{KB_PATH}/{base_code}/grants/{grant_id}"))
    provider.calls.clear()
    answers = [
        *list_turns(reader, conversation),
        get_success_json(reader.get(f"/ai/answers/{first_answer['id']}")),
    ]
    assert all(turn["withheld"] for turn in answers)
    assert not any("7351" in turn["answer"] or turn["citations"] or turn["evidence"] for turn in answers)
    assert not ask_agent(reader, code, "What did you say about the bonus?", conversation)["withheld"]
    assert provider.calls and "7351" not in json.dumps(provider.get_request_bodies("chat/completions"))


def test_revoked_agent_access_withholds_earlier_turns(admin, handbook):
    customer = create_embed_user(admin)
    code = create_agent(admin, [handbook], callers=[{"domain": customer.domain}])
    conversation = ask_agent(customer, code, QUESTION)["conversationId"]
    assert not list_turns(customer, conversation)[0]["withheld"]
    change_agent(admin, code, callers=[])
    assert list_turns(customer, conversation)[0]["withheld"]


def test_replaced_file_clears_citation_text_and_deleted_file_withholds_turn(admin):
    base_code = create_base(admin)
    upload_and_wait(admin, base_code, "leave.md", "Employees get 10 days of annual leave each year.")
    conversation = ask_agent(admin, create_agent(admin, [base_code]), QUESTION)["conversationId"]
    file = upload_and_wait(admin, base_code, "leave.md", "Employees get 20 days of annual leave each year.")
    assert list_turns(admin, conversation)[0]["citations"][0]["text"] == ""
    get_success_json(admin.delete(f"{KB_PATH}/{base_code}/files/{file['id']}"))
    assert list_turns(admin, conversation)[0]["withheld"]


def test_recalled_memory_is_cited_until_deleted(admin):
    user = create_user(admin)
    memory = get_success_json(
        user.post("/api/me/memories", json={"content": "My favourite drink is oolong tea."})
    )
    code = create_agent(admin, [], workflow=[{"type": "recall_memory"}, {"type": "answer"}])
    answer = ask_agent(user, code, "What is my favourite drink?")
    assert "oolong" in answer["answer"] and answer["citations"][0]["kind"] == "MEMORY"
    assert ask_agent(create_user(admin), code, "What is my favourite drink?")["outcome"] == "NO_EVIDENCE"
    get_success_json(user.delete(f"/api/me/memories/{memory['id']}"))
    assert list_turns(user, answer["conversationId"])[0]["withheld"]


def test_held_conversation_is_hidden_on_delete_and_purged_on_release(stack, admin, handbook):
    answer = ask_agent(admin, create_agent(admin, [handbook]), QUESTION)
    hold = get_success_json(admin.post("/api/holds", json={"conversationId": answer["conversationId"]}))
    get_success_json(admin.delete(f"{CONVERSATIONS_PATH}/{answer['conversationId']}"))
    assert admin.get(f"/ai/answers/{answer['id']}").status_code == 404

    def find_stored_turn():
        return stack.run_sql("runtime", "SELECT id FROM turn WHERE id = %s", [answer["id"]])

    assert find_stored_turn()
    get_success_json(admin.delete(f"/api/holds/{hold['id']}"))
    wait_until(lambda: not find_stored_turn())


def test_answer_in_progress_during_erasure_is_not_stored(stack, admin, handbook, provider, chat_model_id):
    code, user = create_agent(admin, [handbook], chat_model_id), create_user(admin)
    with ThreadPoolExecutor(1) as executor:
        with provider.hold_requests():
            future = executor.submit(user.post, f"{AGENTS_PATH}/{code}/ask", json={"question": QUESTION})
            wait_until(lambda: provider.held_count)
            erasure = {"person": {"subject": user.id}, "confirmation": "ERASE_PERSON"}
            path = f"/api/erasures/{get_success_json(admin.post('/api/erasures', json=erasure))['id']}"
            wait_until(lambda: get_success_json(admin.get(path))["state"] == "COMPLETED")
        assert future.result().json()["code"] == "PERSON_ERASED"
    assert stack.run_sql("runtime", "SELECT id FROM turn WHERE owner LIKE %s", [f"%:{user.id}"]) == []
