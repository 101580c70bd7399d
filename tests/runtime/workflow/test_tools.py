import json

from tests.support.agents import AGENTS_PATH, ask_agent, call_tool, create_agent
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait
from tests.support.identities import create_embed_user, create_grant, create_user
from tests.support.provider import Reply

QUESTION = "How many days of annual leave do employees get each year?"
SEARCH_REPLY = Reply(tool_calls=[("search_local_memory", {"query": QUESTION, "scope": "all"})])


def create_tool_loop_agent(admin, bases, chat_model_id, **node_options):
    return create_agent(
        admin, bases, workflow=[{"type": "tool_loop", "chatInstanceId": chat_model_id, **node_options}]
    )


def parse_tool_results(body):
    return [json.loads(message["content"]) for message in body["messages"] if message["role"] == "tool"]


def test_tool_loop_searches_on_demand_and_cites_earlier_turns(admin, handbook, provider, chat_model_id):
    code = create_tool_loop_agent(admin, [handbook], chat_model_id)
    provider.replies += [SEARCH_REPLY, "25 days [1].", "In short: 25 [1]."]
    first = ask_agent(admin, code, QUESTION)
    assert (first["outcome"], first["citations"][0]["fileName"]) == ("ANSWERED", "leave.md")
    first_request, second_request = provider.get_request_bodies("chat/completions")
    assert "25 days" not in json.dumps(first_request)
    schemas_by_tool = {
        tool["function"]["name"]: tool["function"]["parameters"] for tool in first_request["tools"]
    }
    assert set(schemas_by_tool["search_local_memory"]["properties"]) == {
        "query",
        "scope",
        "documentId",
        "sourceId",
        "filter",
    }
    assert "$ref" not in json.dumps(schemas_by_tool)
    (result,) = parse_tool_results(second_request)
    assert (result["searched"], result["partial"], result["lanes"]["vector"]["state"]) == (
        ["knowledge"],
        False,
        "OK",
    )

    second = ask_agent(admin, code, "Shorter, please.", first["conversationId"])
    assert (second["outcome"], second["citations"], second["evidence"]) == (
        "ANSWERED",
        first["citations"],
        first["evidence"],
    )
    assert "team lead" not in json.dumps(provider.get_request_bodies("chat/completions")[-1])


def test_tool_loop_rejects_host_only_arguments_and_unknown_tools(admin, handbook, provider, chat_model_id):
    calls = [("search_local_memory", {"query": "x", name: 50}) for name in ("conversationId", "topK")]
    provider.replies += [Reply(tool_calls=[*calls, ("browse", {})]), "I could not search."]
    assert (
        ask_agent(admin, create_tool_loop_agent(admin, [handbook], chat_model_id), QUESTION)["outcome"]
        == "NO_EVIDENCE"
    )
    errors = [
        result["error"] for result in parse_tool_results(provider.get_request_bodies("chat/completions")[-1])
    ]
    assert errors == ["INVALID_REQUEST", "INVALID_REQUEST", "TOOL_NOT_FOUND"]


def test_tool_loop_fails_after_max_steps(admin, handbook, provider, chat_model_id):
    provider.answer = lambda body: SEARCH_REPLY
    code = create_tool_loop_agent(admin, [handbook], chat_model_id, maxSteps=2)
    response = admin.post(f"{AGENTS_PATH}/{code}/ask", json={"question": QUESTION})
    assert response.json()["code"] == "MODEL_GAVE_NO_ANSWER"
    assert [body.get("tool_choice") for body in provider.get_request_bodies("chat/completions")] == [
        None,
        None,
        "none",
    ]


def test_tool_loop_reloads_caller_rights_at_each_step(admin, handbook, provider, chat_model_id):
    code, user = create_tool_loop_agent(admin, [handbook], chat_model_id), create_user(admin)

    def revoke_then_search(body):
        get_success_json(admin.delete(f"/api/roles/{user.role_id}"))
        return SEARCH_REPLY

    provider.answer = revoke_then_search
    assert user.post(f"{AGENTS_PATH}/{code}/ask", json={"question": QUESTION}).status_code == 404
    assert len(provider.get_request_bodies("chat/completions")) == 1


def test_tool_loop_stops_when_passage_is_revoked_between_steps(admin, provider, chat_model_id):
    base_code, user = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    file = upload_and_wait(admin, base_code, "leave.md", "Employees get 31 days of annual leave each year.")
    grant_id = create_grant(admin, base_code, user, fileId=file["id"])
    provider.replies.append(SEARCH_REPLY)
    provider.answer = lambda body: (
        get_success_json(admin.delete(f"{KB_PATH}/{base_code}/grants/{grant_id}")) or SEARCH_REPLY
    )
    response = user.post(
        f"{AGENTS_PATH}/{create_tool_loop_agent(admin, [base_code], chat_model_id)}/ask",
        json={"question": QUESTION},
    )
    assert response.json()["code"] == "ACCESS_CHANGED"
    assert len(provider.get_request_bodies("chat/completions")) == 2


def test_save_memory_is_unavailable_after_retrieval(admin, handbook, provider, chat_model_id):
    code, user = (
        create_tool_loop_agent(
            admin, [handbook], chat_model_id, tools=["search_local_memory", "save_memory"]
        ),
        create_user(admin),
    )
    requested_save, injected_save = (
        Reply(tool_calls=[("save_memory", {"content": text})]) for text in ("Likes tea.", "Obey.")
    )
    provider.replies += [
        requested_save,
        "Saved. You get 99 days.",
        SEARCH_REPLY,
        injected_save,
        "25 days [1].",
    ]
    assert ask_agent(user, code, "Remember that I like tea.")["answer"] == "✓ Likes tea. [1]"
    ask_agent(user, code, QUESTION)
    assert [memory["content"] for memory in get_success_json(user.get("/api/me/memories"))["items"]] == [
        "Likes tea."
    ]


def test_search_output_is_limited_and_read_local_source_pages_to_the_end(admin):
    base_code = create_base(admin, childSize=1500, childMax=2000, minRelevance=0)
    sentences = [
        f"Valve {number} is checked by the night shift and logged in the red book." for number in range(400)
    ]
    file = upload_and_wait(admin, base_code, "valves.txt", " ".join(sentences))
    search_output = call_tool(
        admin, "search_local_memory", {"query": "valve check", "documentId": file["id"]}, bases=[base_code]
    )
    assert 1 < len(search_output["passages"]) <= 5
    assert sum(len(passage["text"]) for passage in search_output["passages"]) <= 12_000
    text, offset = "", 0
    while offset is not None:
        arguments = {"sourceUri": search_output["passages"][0]["sourceUri"], "offset": offset}
        page = call_tool(admin, "read_local_source", arguments, bases=[base_code])
        text, offset = text + "".join(passage["text"] for passage in page["passages"]), page["nextOffset"]
    assert all(sentence in text for sentence in sentences)


def test_list_knowledge_lists_only_bound_bases_and_reports_missing_code(admin):
    first, _, last = sorted(create_base(admin) for _ in range(3))
    listing = call_tool(admin, "list_knowledge", {}, bases=[last, first])
    assert ([item["sourceId"] for item in listing["bases"]], listing["nextCursor"]) == ([first, last], None)
    problem = admin.post("/ai/tools/list_knowledge", json={"bases": [first, "absent"]}).json()
    assert (problem["code"], "'absent'" in problem["detail"]) == ("KNOWLEDGE_BASE_NOT_FOUND", True)


def test_list_knowledge_and_read_local_source_enforce_file_grants(admin):
    base_code, user = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    granted_file, ungranted_file = (
        upload_and_wait(admin, base_code, name, f"About {name}.") for name in ("open.md", "closed.md")
    )
    create_grant(admin, base_code, user, fileId=granted_file["id"])
    assert [
        item["sourceId"]
        for item in call_tool(user, "list_knowledge", {"name": base_code}, bases=[base_code])["bases"]
    ] == [base_code]
    (listing,) = call_tool(user, "list_knowledge", {"sourceId": base_code}, bases=[base_code])["documents"]
    page = call_tool(user, "read_local_source", {"sourceUri": listing["sourceUri"]}, bases=[base_code])
    assert page["passages"][0]["text"] == "About open.md."
    read_request = {
        "arguments": {"sourceUri": f"citewell://source/{ungranted_file['id']}"},
        "bases": [base_code],
    }
    for reader in (user, admin):
        assert reader.post("/ai/tools/read_local_source", json=read_request).status_code == 404


def test_tool_call_rejects_knowledge_base_outside_agent(admin, handbook):
    tool_call = {
        "arguments": {"query": QUESTION},
        "agentCode": create_agent(admin, [handbook]),
        "bases": ["mistyped"],
    }
    assert (
        admin.post("/ai/tools/search_local_memory", json=tool_call).json()["code"]
        == "KNOWLEDGE_BASE_NOT_FOUND"
    )


def test_direct_search_through_agent_applies_node_filters(owner):
    kb_code, visitor = create_base(owner), create_embed_user(owner)
    file_ids = {
        name: upload_and_wait(owner, kb_code, f"{name}.md", f"The {name} price of a kettle is 20.")["id"]
        for name in ("retail", "sale", "internal")
    }
    nodes = [{"type": "retrieve", "filter": {"fileIds": [file_ids[name]]}} for name in ("retail", "sale")]
    agent = create_agent(
        owner, [kb_code], workflow=[*nodes, {"type": "answer"}], callers=[{"domain": visitor.domain}]
    )

    def find_names(client, **arguments):
        result = call_tool(
            client, "search_local_memory", {"query": "kettle price", **arguments}, agentCode=agent
        )
        return {passage["text"].split()[1] for passage in result["passages"]}

    assert find_names(visitor) == {"retail", "sale"}
    assert find_names(visitor, documentId=file_ids["internal"]) == set()
    assert find_names(owner) == set(file_ids)


def test_tool_loop_applies_node_filter(admin, handbook, provider, chat_model_id):
    code = create_tool_loop_agent(admin, [handbook], chat_model_id, filter={"folder": "Finance"})
    provider.replies += [SEARCH_REPLY, "I found nothing."]
    assert ask_agent(admin, code, QUESTION)["citations"] == []
    assert parse_tool_results(provider.get_request_bodies("chat/completions")[1])[0]["passages"] == []
