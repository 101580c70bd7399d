import json

from tests.support.agents import ask_agent, create_agent
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait
from tests.support.identities import create_grant, create_user
from tests.support.provider import Reply

QUESTION = "How many days of annual leave do employees get each year?"


def get_trace(client, answer):
    return get_success_json(client.get(f"/ai/answers/{answer['id']}/trace"))


def test_trace_reproduces_searches_and_prompt_without_storing_passages(
    stack, admin, handbook, provider, chat_model_id
):
    code = create_agent(admin, [handbook], chat_model_id, instructions="Never mention the merger.")
    provider.answer = lambda body: "25 days [1]."
    answer = ask_agent(admin, code, QUESTION)
    trace = get_trace(admin, answer)
    (search,) = trace["searches"]
    assert (search["query"], search["minRelevance"], trace["contextTokens"]) == (QUESTION, 0.5, 4096)
    assert search["candidates"][0]["score"] > search["candidates"][-1]["score"]
    messages = [{"role": message["role"], "content": message["content"]} for message in trace["prompt"]]
    assert messages == provider.get_request_bodies("chat/completions")[0]["messages"]
    (row,) = stack.run_sql("runtime", "SELECT trace FROM turn WHERE id = %s", [answer["id"]])
    assert "team lead" in json.dumps(trace) and "team lead" not in json.dumps(row)

    # Only the asker reads a trace, and only an editor of the agent reads its instructions.
    viewer = create_user(admin)
    assert viewer.get(f"/ai/answers/{answer['id']}/trace").status_code == 404
    viewer_trace = get_trace(viewer, ask_agent(viewer, code, QUESTION))
    assert viewer_trace["prompt"] and "merger" not in json.dumps(viewer_trace)


def test_trace_of_tool_loop_lists_calls_results_and_earlier_turns(admin, handbook, provider, chat_model_id):
    code = create_agent(admin, [handbook], workflow=[{"type": "tool_loop", "chatInstanceId": chat_model_id}])
    provider.replies += [
        Reply(tool_calls=[("search_local_memory", {"query": QUESTION})]),
        "25 days [1].",
        "25 [1].",
    ]
    answer = ask_agent(admin, code, "Leave?")
    trace = get_trace(admin, answer)
    assert [search["query"] for search in trace["searches"]] == [QUESTION]
    assert [message["role"] for message in trace["prompt"]] == ["system", "user", "assistant", "tool"]
    assert "team lead" in trace["prompt"][-1]["content"]
    prompt = get_trace(admin, ask_agent(admin, code, "Shorter.", answer["conversationId"]))["prompt"]
    assert [message["answerId"] for message in prompt] == [None, answer["id"], answer["id"], None]


def test_trace_omits_revoked_candidate_and_is_withheld_with_its_answer(admin):
    base_code, reader = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    texts = {
        "leave.md": "Employees get 25 days of annual leave each year.",
        "sick.md": "Sick leave needs a note.",
    }
    grant_ids = {
        name: create_grant(
            admin, base_code, reader, fileId=upload_and_wait(admin, base_code, name, text)["id"]
        )
        for name, text in texts.items()
    }
    request = {"bases": [base_code], "question": QUESTION, "minRelevance": 0}
    answer = get_success_json(reader.post("/ai/rag/query", json=request))
    assert [hit["text"] for hit in get_trace(reader, answer)["searches"][0]["candidates"]] == list(
        texts.values()
    )

    get_success_json(admin.delete(f"{KB_PATH}/{base_code}/grants/{grant_ids['sick.md']}"))
    trace = get_trace(reader, answer)
    (selection,) = trace["selections"]
    assert round(selection["confidence"], 4) == answer["confidence"] >= selection["threshold"]
    assert [item["sourceUri"] for item in selection["candidates"]] == [answer["citations"][0]["sourceUri"]]
    assert "25 days" in json.dumps(trace) and "sick" not in json.dumps(trace).lower()
    get_success_json(admin.delete(f"{KB_PATH}/{base_code}/grants/{grant_ids['leave.md']}"))
    trace = get_trace(reader, answer)
    assert trace["withheld"] and "leave" not in json.dumps(trace)
