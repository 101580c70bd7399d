"""Grants on files and folders, checked on every retrieval path."""

import pytest

from tests.support.api import (
    KB_PATH,
    create_base,
    get_success_json,
    search_base,
    upload_and_wait,
    upload_file,
    wait_for_file,
)
from tests.support.documents import build_pdf
from tests.support.identities import (
    create_embed_app,
    create_embed_user,
    create_grant,
    create_group,
    create_tenant,
    create_user,
)
from tests.support.waiting import wait_until

TEXT = "The annual bonus is paid in March."
FILE_NAMES = (
    "HR/pay.md",
    "HR/2027/pay.md",
    "HR-old/pay.md",
    "hr/pay.md",
    "H_/pay.md",
    "人事/pay.md",
    "handbook.md",
)


@pytest.fixture(scope="module")
def owner(admin):
    return create_tenant(admin)


@pytest.fixture(scope="module")
def kb_code(owner):
    return create_base(owner, accessMode="FILE_GRANTS")


@pytest.fixture(scope="module")
def file_ids(owner, kb_code):
    ids = {name: upload_file(owner, kb_code, name, TEXT)["id"] for name in FILE_NAMES}
    return {name: wait_for_file(owner, kb_code, file_id)["id"] for name, file_id in ids.items()}


@pytest.fixture
def user(owner, file_ids):
    return create_user(owner)


def search_file_names(client, kb_code, mode="hybrid"):
    return {hit["fileName"] for hit in search_base(client, kb_code, TEXT, mode=mode, minRelevance=0)["hits"]}


def get_access_report(owner, kb_code, person, **parameters):
    return get_success_json(
        owner.get(
            f"{KB_PATH}/{kb_code}/access",
            params={"domain": person.domain, "subject": person.id, **parameters},
        )
    )


def get_retrievable_names(owner, kb_code, user):
    """Return the names of the files that `user` may retrieve, after checking that all retrieval paths agree."""
    duplicates = get_success_json(user.post(f"{KB_PATH}/{kb_code}/duplicates", json={"text": TEXT}))["items"]
    listed_names = {
        file["name"] for file in get_success_json(user.get(f"{KB_PATH}/{kb_code}/files"))["items"]
    }
    assert (
        search_file_names(user, kb_code, "keyword")
        == search_file_names(user, kb_code, "vector")
        == listed_names
    )
    assert {file["fileName"] for file in duplicates} == listed_names
    assert {file["fileName"] for file in get_access_report(owner, kb_code, user)["items"]} == listed_names
    answer = get_success_json(
        user.post("/ai/rag/query", json={"bases": [kb_code], "question": "When is the annual bonus paid?"})
    )
    cited_names = {citation["fileName"] for citation in answer["citations"]}
    assert cited_names <= listed_names
    assert bool(cited_names) == bool(listed_names)
    return listed_names


def test_retrieval_without_grant_returns_nothing_even_for_admin(owner, kb_code, user):
    assert get_retrievable_names(owner, kb_code, user) == search_file_names(owner, kb_code) == set()


@pytest.mark.parametrize(
    ("folder", "expected_names"),
    [
        ("HR", FILE_NAMES[:2]),
        ("\\HR\\2027\\", FILE_NAMES[1:2]),
        ("H_", FILE_NAMES[4:5]),
        ("人事/", FILE_NAMES[5:6]),
        ("/", FILE_NAMES),
        ("H", ()),
    ],
)
def test_folder_grant_covers_exactly_its_descendants(owner, kb_code, user, folder, expected_names):
    create_grant(owner, kb_code, user, folder=folder)
    assert get_retrievable_names(owner, kb_code, user) == set(expected_names)


def test_overlapping_grants_list_and_count_each_file_once(owner, kb_code, file_ids, user):
    for folder in ("HR/2027", "HR", "HR-old", "人事"):
        create_grant(owner, kb_code, user, folder=folder)
    for name in ("HR/pay.md", "handbook.md"):
        create_grant(owner, kb_code, user, fileId=file_ids[name])
    assert get_retrievable_names(owner, kb_code, user) == set(FILE_NAMES) - {"hr/pay.md", "H_/pay.md"}
    assert get_success_json(user.get(f"{KB_PATH}/{kb_code}/file-counts"))["files"] == 5

    def count_folder_files(**parameters):
        page = get_success_json(user.get(f"{KB_PATH}/{kb_code}/folders", params=parameters))
        return {folder["path"]: folder["files"] for folder in page["items"]}, page["nextCursor"]

    first_counts, cursor = count_folder_files(limit=1)
    assert (first_counts, count_folder_files(cursor=cursor)[0]) == ({"HR": 2}, {"HR-old": 1, "人事": 1})
    assert count_folder_files(folder="HR") == ({"HR/2027": 1}, None)


def test_folder_counts_only_visible_files_whose_latest_revision_failed(owner):
    kb_code, viewer = create_base(owner, accessMode="FILE_GRANTS"), create_user(owner)
    for name in ("HR/hidden.pdf", "HR/open/a.pdf", "HR/open/b.pdf", "IT/a.pdf"):
        upload_and_wait(owner, kb_code, name, b"%PDF-1.7 broken", expect="FAILED")
    upload_and_wait(owner, kb_code, "HR/open/b.pdf", build_pdf([TEXT]))
    create_grant(owner, kb_code, viewer, folder="HR/open")
    for client, expected_counts in ((owner, {"HR": (3, 2), "IT": (1, 1)}), (viewer, {"HR": (2, 1)})):
        folders = get_success_json(client.get(f"{KB_PATH}/{kb_code}/folders"))["items"]
        assert {item["path"]: (item["files"], item["failed"]) for item in folders} == expected_counts


def test_one_revocation_removes_repeated_grant_on_every_path(owner, kb_code, file_ids, user):
    (grant_id,) = {create_grant(owner, kb_code, user, fileId=file_ids["handbook.md"]) for _ in range(2)}
    assert get_retrievable_names(owner, kb_code, user) == {"handbook.md"}
    uri = search_base(user, kb_code, TEXT)["hits"][0]["sourceUri"]

    def get_read_statuses():
        suffixes = ("", "/original", "/segments")
        responses = [
            user.get(f"{KB_PATH}/{kb_code}/files/{file_ids['handbook.md']}{suffix}") for suffix in suffixes
        ]
        return {
            response.status_code
            for response in [*responses, user.get("/ai/knowledge/source", params={"uri": uri})]
        }

    assert get_read_statuses() == {200}
    get_success_json(owner.delete(f"{KB_PATH}/{kb_code}/grants/{grant_id}"))
    assert (get_retrievable_names(owner, kb_code, user), get_read_statuses()) == (set(), {404})


def test_group_grant_follows_membership_and_appears_in_access_report(owner, kb_code, file_ids, user):
    group = create_group(owner, user)
    group_grant = get_success_json(
        owner.post(f"{KB_PATH}/{kb_code}/grants", json={"domain": "platform", "group": group, "folder": "HR"})
    )
    user_grant_id = create_grant(owner, kb_code, user, fileId=file_ids["HR/pay.md"])
    report = get_access_report(owner, kb_code, user)
    grant_ids_by_name = {
        file["fileName"]: [grant["id"] for grant in file["grants"]] for file in report["items"]
    }
    assert grant_ids_by_name == {
        "HR/pay.md": [group_grant["id"], user_grant_id],
        "HR/2027/pay.md": [group_grant["id"]],
    }
    assert report["directSearch"]
    covering_grants = get_success_json(
        owner.get(f"{KB_PATH}/{kb_code}/grants", params={"fileId": file_ids["HR/2027/pay.md"]})
    )["items"]
    assert group_grant in covering_grants
    assert user_grant_id not in [grant["id"] for grant in covering_grants]

    get_success_json(owner.delete(f"/api/groups/{group}/members/{user.id}"))
    assert get_retrievable_names(owner, kb_code, user) == {"HR/pay.md"}


def test_folder_grant_covers_new_file_until_it_is_moved_out(owner, user):
    kb_code = create_base(owner, accessMode="FILE_GRANTS")
    create_grant(owner, kb_code, user, folder="HR")
    file = upload_and_wait(owner, kb_code, "HR/late.md", TEXT)
    assert get_retrievable_names(owner, kb_code, user) == {"HR/late.md"}
    get_success_json(owner.patch(f"{KB_PATH}/{kb_code}/files/{file['id']}", json={"name": "Board/late.md"}))
    assert get_retrievable_names(owner, kb_code, user) == set()


def test_grant_does_not_apply_to_same_subject_or_group_in_other_domain(owner, kb_code, user):
    crm_app, shop_app = create_embed_app(owner), create_embed_app(owner)
    callers = [{"domain": app["id"]} for app in (crm_app, shop_app)]
    get_success_json(
        owner.post(
            "/ai/agents", json={"code": "helper", "name": "Helper", "bases": [kb_code], "callers": callers}
        )
    )
    granted_user, other_domain_user = (
        create_embed_user(owner, app, user.id, groups=["gold"]) for app in (crm_app, shop_app)
    )
    create_grant(owner, kb_code, granted_user, folder="hr")
    get_success_json(
        owner.post(
            f"{KB_PATH}/{kb_code}/grants", json={"domain": crm_app["id"], "group": "gold", "folder": "人事"}
        )
    )

    def search_through_agent(client):
        body = {"agentCode": "helper", "arguments": {"query": TEXT}}
        result = str(get_success_json(client.post("/ai/tools/search_local_memory", json=body)))
        return {name for name in FILE_NAMES if f"'{name}'" in result}

    assert search_through_agent(granted_user) == {"hr/pay.md", "人事/pay.md"}
    assert search_through_agent(other_domain_user) == get_retrievable_names(owner, kb_code, user) == set()
    report = get_access_report(owner, kb_code, granted_user, groups=["gold"])
    assert (len(report["items"]), report["directSearch"]) == (2, False)


def test_editor_opens_ungranted_file_with_audit_event_but_tool_requires_grant(owner, kb_code, file_ids):
    editor, file_id = create_user(owner, "EDITOR"), file_ids["HR/pay.md"]
    assert get_success_json(editor.get(f"{KB_PATH}/{kb_code}/files/{file_id}/text"))["text"].strip() == TEXT
    (event,) = get_success_json(owner.get("/api/audit", params={"subject": editor.id}))["items"]
    assert (event["action"], event["outcome"], event["resource"]["id"]) == ("file.open", "DONE", file_id)

    tool_request = {"arguments": {"sourceUri": f"citewell://source/{file_id}"}}
    assert TEXT not in editor.post("/ai/tools/read_local_source", json=tool_request).text
    create_grant(owner, kb_code, editor, fileId=file_id)
    assert TEXT in editor.post("/ai/tools/read_local_source", json=tool_request).text


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"domain": None, "subject": "42"}, 422),
        ({"group": "both"}, 422),
        ({"folder": ""}, 422),
        ({"folder": "HR/.."}, 422),
        ({"subject": "42"}, 404),
        ({"domain": "no-such-application"}, 404),
        ({"folder": None, "fileId": "no-such-file"}, 404),
    ],
)
def test_create_grant_validates_grantee_domain_and_target(owner, kb_code, fields, status):
    body = {"domain": "platform", "subject": owner.id, "folder": "HR"} | fields
    payload = {name: value for name, value in body.items() if value is not None}
    assert owner.post(f"{KB_PATH}/{kb_code}/grants", json=payload).status_code == status


def test_create_grant_rejects_file_of_other_knowledge_base(owner, file_ids, user):
    body = {"domain": "platform", "subject": user.id, "fileId": file_ids["HR/pay.md"]}
    assert owner.post(f"{KB_PATH}/{create_base(owner)}/grants", json=body).status_code == 404


def test_erasure_deletes_only_grants_of_erased_person(owner):
    kb_code, app = create_base(owner, accessMode="FILE_GRANTS"), create_embed_app(owner)
    erased_user, other_user = create_embed_user(owner, app), create_embed_user(owner, app)
    expected_ids = [
        create_grant(owner, kb_code, person, folder="HR") for person in (erased_user, other_user)
    ][1:]
    person = {"domain": erased_user.domain, "subject": erased_user.id}
    get_success_json(owner.post("/api/erasures", json={"person": person, "confirmation": "ERASE_PERSON"}))
    wait_until(
        lambda: (
            [grant["id"] for grant in get_success_json(owner.get(f"{KB_PATH}/{kb_code}/grants"))["items"]]
            == expected_ids
        )
    )


@pytest.mark.parametrize("access_mode", ["ALL_CALLERS", "FILE_GRANTS"])
def test_access_report_omits_disabled_files(owner, access_mode):
    kb_code, user = create_base(owner, accessMode=access_mode), create_user(owner)
    files = [upload_file(owner, kb_code, name, TEXT) for name in ("a.md", "b.md")]
    create_grant(owner, kb_code, user, folder="/", staged=True)
    get_success_json(owner.patch(f"{KB_PATH}/{kb_code}/files/{files[0]['id']}", json={"enabled": False}))
    response = owner.get(f"{KB_PATH}/{kb_code}/access", params={"domain": "platform", "subject": user.id})
    assert [item["fileName"] for item in get_success_json(response)["items"]] == ["b.md"]


def test_bulk_revocation_requires_admin_and_is_audited(owner):
    kb_code, editor = create_base(owner, accessMode="FILE_GRANTS"), create_user(owner, "EDITOR")
    files = [upload_file(owner, kb_code, name, TEXT) for name in ("a.md", "b.md")]
    grant_id = create_grant(owner, kb_code, editor, fileId=files[0]["id"])
    path, action = f"{KB_PATH}/{kb_code}/file-actions", {"action": "DISABLE", "revokeGrants": True}
    assert editor.post(path, json=action | {"folder": ""}).status_code == 403
    assert get_success_json(editor.post(path, json=action | {"fileIds": [files[1]["id"]]})) == {"changed": 1}
    result = get_success_json(owner.post(path, json=action | {"folder": ""}))
    assert result == {"changed": 1, "revokedGrantIds": [grant_id]}
    events = get_success_json(
        owner.get("/api/audit", params={"action": "grant.revoke", "resource": grant_id})
    )
    assert [event["subject"] for event in events["items"]] == [owner.id]


def test_grant_batch_applies_all_changes_or_none(admin):
    code, user = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    path, old_grant_id = f"{KB_PATH}/{code}/grants", create_grant(admin, code, user, folder="old")
    grantee = {"domain": "platform", "subject": user.id}
    grants = [grantee | {"folder": f"team-{number}"} for number in range(30)]

    def list_folders():
        return {grant["folder"] for grant in get_success_json(admin.get(path))["items"]}

    for invalid_grant in (grantee | {"fileId": "absent"}, grants[0] | {"subject": "absent"}):
        body = {"add": [*grants, invalid_grant], "revokeIds": [old_grant_id]}
        assert admin.patch(path, json=body).status_code == 404
        assert list_folders() == {"old/"}
    result = get_success_json(admin.patch(path, json={"add": grants, "revokeIds": [old_grant_id]}))
    expected_folders = [f"{grant['folder']}/" for grant in grants]
    assert [grant["folder"] for grant in result["items"]] == expected_folders
    assert list_folders() == set(expected_folders)
