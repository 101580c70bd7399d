import pytest

from tests.support.agents import (
    AGENTS_PATH,
    CONVERSATIONS_PATH,
    ask_agent,
    call_tool,
    change_agent,
    create_agent,
    parse_events,
)
from tests.support.api import (
    KB_PATH,
    change_settings,
    create_base,
    generate_name,
    get_success_json,
    upload_and_wait,
)
from tests.support.identities import (
    create_api_key,
    create_embed_user,
    create_grant,
    create_project,
    create_tenant,
    create_user,
)
from tests.support.waiting import wait_until

QUESTION = "How many days of annual leave do employees get each year?"


def post_question(client, code):
    return client.post(f"{AGENTS_PATH}/{code}/ask", json={"question": QUESTION})


def test_save_rejects_stale_revision_and_restore_keeps_access_settings(admin, handbook):
    code = create_agent(admin, [handbook], greeting="Hello")
    first_version = get_success_json(admin.get(f"{AGENTS_PATH}/{code}"))
    second_version = change_agent(admin, code, greeting="Welcome", openToViewers=False)
    stale_update = {"baseRevision": first_version["revision"], "definition": first_version["definition"]}
    assert admin.put(f"{AGENTS_PATH}/{code}", json=stale_update).status_code == 409
    third_version = get_success_json(
        admin.post(
            f"{AGENTS_PATH}/{code}/restore", json={"baseRevision": second_version["revision"], "version": 1}
        )
    )
    assert (third_version["greeting"], third_version["definition"]["openToViewers"]) == ("Hello", False)
    assert [
        version["version"]
        for version in get_success_json(admin.get(f"{AGENTS_PATH}/{code}/versions"))["items"]
    ] == [3, 2, 1]
    assert ask_agent(admin, code, QUESTION)["agentVersion"] == 3
    assert (
        admin.post(AGENTS_PATH, json={"code": code, "name": "Twin", "bases": [handbook]}).status_code == 409
    )
    get_success_json(admin.delete(f"{AGENTS_PATH}/{code}"))
    assert post_question(admin, code).status_code == 404


@pytest.mark.parametrize(
    "fields",
    [
        {"workflow": [{"type": "retrieve"}]},
        {"workflow": [{"type": "answer"}]},
        {"workflow": [{"type": "retrieve"}, {"type": "tool_loop", "chatInstanceId": "x"}]},
        {"workflow": [{"type": "retrieve"}, {"type": "answer", "chatInstanceId": "local-embedding"}]},
        {"evidencePolicy": "OPTIONAL"},
        {"bases": []},
    ],
)
def test_create_agent_rejects_invalid_definition(admin, handbook, fields):
    agent = {"code": generate_name(), "name": "Helper", "bases": [handbook]}
    assert admin.post(AGENTS_PATH, json=agent | fields).status_code == 422


def test_create_agent_requires_editor_role_on_knowledge_base(admin, handbook):
    project = create_project(admin)
    agent = {"code": generate_name(), "name": "Helper", "bases": [handbook], **project}
    assert create_user(admin, "EDITOR", project).post(AGENTS_PATH, json=agent).status_code == 403


def test_embed_user_retrieves_only_through_callable_agent(admin, handbook):
    member = create_embed_user(admin, groups=["staff"])
    non_member, same_subject_user = (
        create_embed_user(admin, member.app),
        create_embed_user(admin, subject=member.id, groups=["staff"]),
    )
    code = create_agent(
        admin, [handbook], instructions="Internal", callers=[{"domain": member.domain, "group": "staff"}]
    )
    assert "25 days" in get_success_json(post_question(member, code))["answer"]
    assert [
        (agent["code"], agent["definition"]) for agent in get_success_json(member.get(AGENTS_PATH))["items"]
    ] == [(code, None)]
    for unauthorized_client in (
        non_member,
        same_subject_user,
        create_tenant(admin),
        create_user(admin, None),
    ):
        assert post_question(unauthorized_client, code).status_code == 404
    assert member.post("/ai/rag/query", json={"bases": [handbook], "question": QUESTION}).status_code == 403
    tool_call = {"arguments": {"query": QUESTION}, "bases": [handbook]}
    assert member.post("/ai/tools/search_local_memory", json=tool_call).status_code == 403
    assert post_question(create_user(admin), code).status_code == 200
    change_agent(
        admin, code, openToViewers=False, callers=[{"domain": member.domain, "subject": non_member.id}]
    )
    assert [
        post_question(client, code).status_code for client in (member, create_user(admin), non_member)
    ] == [
        404,
        404,
        200,
    ]


def test_embed_user_needs_file_grant_to_read_through_agent(admin):
    base_code, customer = create_base(admin, accessMode="FILE_GRANTS"), create_embed_user(admin)
    file = upload_and_wait(admin, base_code, "leave.md", "Employees get 31 days of annual leave each year.")
    code = create_agent(
        admin, [base_code], callers=[{"domain": customer.domain}], noEvidenceReply="Please ask HR."
    )
    assert get_success_json(post_question(customer, code))["answer"] == "Please ask HR."
    create_grant(admin, base_code, customer, fileId=file["id"])
    assert "31 days" in get_success_json(post_question(customer, code))["answer"]
    assert get_success_json(post_question(admin, code))["outcome"] == "NO_EVIDENCE"


def test_agent_ignores_new_knowledge_base_that_reuses_code(admin):
    base_code = create_base(admin)
    code = create_agent(admin, [base_code])
    get_success_json(admin.delete(f"{KB_PATH}/{base_code}"))
    get_success_json(admin.post(KB_PATH, json={"code": base_code, "name": "Another"}))
    assert post_question(admin, code).json()["code"] == "KNOWLEDGE_BASE_NOT_FOUND"


def test_moved_knowledge_base_is_unavailable_to_agents_outside_its_scope(admin):
    base_code, project, customer = create_base(admin), create_project(admin), create_embed_user(admin)
    upload_and_wait(admin, base_code, "leave.md", "Employees get 31 days of annual leave each year.")
    outside_agent, inside_agent = (
        create_agent(admin, [base_code], callers=[{"domain": customer.domain}], **scope)
        for scope in ({}, project)
    )
    earlier_answer = ask_agent(customer, outside_agent, QUESTION)
    read_arguments = {"sourceUri": earlier_answer["citations"][0]["sourceUri"]}

    def probe_base_access():
        replies = [
            post_question(customer, outside_agent),
            customer.get(f"/ai/answers/{earlier_answer['id']}"),
            customer.post(
                "/ai/tools/read_local_source", json={"arguments": read_arguments, "agentCode": outside_agent}
            ),
        ]
        assert all(reply.status_code in (200, 404) for reply in replies)
        return {"31 days" in reply.text for reply in replies}

    def move_base(scope):
        revision = get_success_json(admin.get(f"{KB_PATH}/{base_code}"))["revision"]
        get_success_json(admin.post(f"{KB_PATH}/{base_code}/move", json={"baseRevision": revision, **scope}))

    move_base(project)
    assert probe_base_access() == {False}
    assert "save the agent again" in post_question(customer, outside_agent).json()["detail"]
    member = create_user(admin, "VIEWER", project)
    assert "31 days" in ask_agent(customer, inside_agent, QUESTION)["answer"]
    assert "31 days" in ask_agent(member, outside_agent, QUESTION)["answer"]
    assert call_tool(member, "read_local_source", read_arguments)["passages"]
    change_agent(admin, outside_agent)
    assert probe_base_access() == {True}
    move_base(create_project(admin))
    assert probe_base_access() == {False} and post_question(customer, inside_agent).status_code == 404
    move_base({})
    assert probe_base_access() == {True}


def test_node_min_relevance_zero_overrides_knowledge_base_setting(admin):
    base_code = create_base(admin)
    upload_and_wait(admin, base_code, "cafe.md", "The cafeteria serves soup to employees.")
    change_settings(admin, base_code, minRelevance=1)
    zero_threshold_agent = create_agent(
        admin,
        [base_code],
        workflow=[{"type": "retrieve", "minRelevance": 0}, {"type": "answer", "minConfidence": 0}],
    )
    assert (
        get_success_json(post_question(admin, create_agent(admin, [base_code])))["outcome"] == "NO_EVIDENCE"
    )
    assert get_success_json(post_question(admin, zero_threshold_agent))["outcome"] == "ANSWERED"


def test_ask_fails_when_chat_model_is_disabled_or_deleted(admin, handbook, chat_model_id):
    code, path = create_agent(admin, [handbook], chat_model_id), f"/api/models/instances/{chat_model_id}"
    get_success_json(
        admin.put(path, json={"revision": get_success_json(admin.get(path))["revision"], "enabled": False})
    )
    assert post_question(admin, code).json()["code"] == "MODEL_INSTANCE_DISABLED"
    get_success_json(admin.delete(path))
    assert post_question(admin, code).json()["code"] == "MODEL_INSTANCE_NOT_FOUND"
    assert get_success_json(admin.get(CONVERSATIONS_PATH, params={"agentCode": code}))["items"] == []


def test_optional_policy_marks_uncited_answer_as_ungrounded(admin, handbook, provider, chat_model_id):
    code = create_agent(admin, [handbook], chat_model_id, evidencePolicy="OPTIONAL", instructions="Be brief.")
    provider.replies.append("Mars has it [1].")
    response = admin.post(
        f"{AGENTS_PATH}/{code}/stream", json={"question": "Which planet has the largest volcano?"}
    )
    answer = parse_events(response)[-2][1]["answer"]
    assert (answer["outcome"], answer["answer"], answer["citations"]) == ("UNGROUNDED", "Mars has it.", [])
    assert provider.get_request_bodies("chat/completions")[0]["messages"][0]["content"].startswith(
        "Be brief."
    )


def test_erasure_removes_person_from_agent_callers(admin, handbook):
    customer = create_embed_user(admin)
    group_audience = {"domain": customer.domain, "group": "staff", "subject": None}
    code = create_agent(
        admin, [handbook], callers=[{"domain": customer.domain, "subject": customer.id}, group_audience]
    )
    person = {"domain": customer.domain, "subject": customer.id}
    get_success_json(admin.post("/api/erasures", json={"person": person, "confirmation": "ERASE_PERSON"}))
    wait_until(
        lambda: (
            get_success_json(admin.get(f"{AGENTS_PATH}/{code}"))["definition"]["callers"] == [group_audience]
        )
    )
    assert customer.id not in admin.get(f"{AGENTS_PATH}/{code}/versions").text


def test_project_scoped_key_cannot_call_agents_in_other_scopes(admin, handbook):
    user, project = create_user(admin), create_project(admin)
    access_settings = {"openToViewers": False, "callers": [{"domain": "platform", "subject": user.id}]}
    codes = [
        create_agent(admin, [handbook], **access_settings, **scope)
        for scope in (project, create_project(admin), {})
    ]
    key = create_api_key(user, roles=[{"role": "VIEWER", **project}])
    assert [post_question(user, code).status_code for code in codes] == [200, 200, 200]
    assert [post_question(key, code).status_code for code in codes] == [200, 404, 404]
