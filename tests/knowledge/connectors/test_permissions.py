"""Source permissions, compared with what a real Samba server lets each user open."""

import random

import pytest

from tests.control.auth.test_scim import get_resource_path, patch_resource, provision_user
from tests.knowledge.connectors.sources.samba import (
    CONTAINER_INHERIT,
    FULL_MASK,
    INHERIT_ONLY,
    MEMBERS_BY_GROUP,
    OBJECT_INHERIT,
    READ_MASK,
    SIDS,
    USER_NAMES,
    Entry,
)
from tests.knowledge.connectors.sources.servers import Response
from tests.knowledge.connectors.support import ConnectorClient
from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_api_key, create_grant, create_group, create_user
from tests.support.waiting import wait_until

_WRITE_MASK, _READ_DATA_MASK, _READ_ATTRIBUTES_MASK, _TRAVERSE_MASK = 0x116, 0x1, 0x80, 0x1200A9
_DIRECTORY_FLAGS = [OBJECT_INHERIT | CONTAINER_INHERIT, OBJECT_INHERIT | INHERIT_ONLY, CONTAINER_INHERIT, 0]


@pytest.fixture(scope="module")
def users(operator):
    roles = ("VIEWER", "VIEWER", "EDITOR", "ADMIN")
    return {name: create_user(operator, role) for name, role in zip(USER_NAMES, roles, strict=True)}


@pytest.fixture(scope="module")
def links(operator, users):
    group_ids = {
        name: create_group(operator, *(users[member] for member in members))
        for name, members in MEMBERS_BY_GROUP.items()
    }
    return [{"sourceId": SIDS[name], "subject": user.id} for name, user in users.items()] + [
        {"sourceId": SIDS[name], "group": group_id} for name, group_id in group_ids.items()
    ]


@pytest.fixture
def create_provisioned_user(operator, exit_stack):
    def create(**attributes):
        resource = provision_user(operator, **attributes)
        exit_stack.callback(operator.delete, get_resource_path(resource))
        get_success_json(operator.post("/api/roles", json={"userId": resource["id"], "role": "VIEWER"}))
        user = create_api_key(operator, userId=resource["id"])
        user.resource = resource
        return user

    return create


@pytest.fixture
def knowledge_base(create_knowledge_base):
    return create_knowledge_base(accessMode="FILE_GRANTS")


@pytest.fixture
def source(create_source):
    source = create_source("smb")
    source.write_document("salaries", "Marker: the bonus is paid in March.")
    source.set_permissions("salaries.txt", Entry("user1"))
    return source


@pytest.fixture
def connector(knowledge_base, source, links):
    connector = ConnectorClient(knowledge_base, source)
    connector.link_identities(*links)
    assert connector.run_sync()["errors"] == {}
    return connector


def explain_access(connector, user):
    file_id = connector.list_files()["salaries.txt"]["id"]
    return connector.knowledge_base.get_json("access", domain="platform", subject=user.id, fileId=file_id)[
        "file"
    ]


def generate_entries(rng, flag_choices):
    """Generate allow and deny entries in any order."""
    for _ in range(rng.randint(0, 5)):
        is_allowed = rng.random() < 0.7
        mask = rng.choice([READ_MASK, _WRITE_MASK, FULL_MASK, READ_MASK if is_allowed else _READ_DATA_MASK])
        yield Entry(
            rng.choice([*USER_NAMES, *MEMBERS_BY_GROUP, "everyone"]),
            is_allowed,
            mask,
            rng.choice(flag_choices),
        )


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_retrievable_files_equal_those_that_samba_opens(seed, create_source, knowledge_base, users, links):
    rng, source, paths = random.Random(seed), create_source("smb"), []
    if seed == 3:
        source.server.set_share_permissions(Entry("interns", False), Entry("sales"), Entry("user4"))
        source.config["share"] = "restricted"
    for directory in ("a", "a/b", "c", "c/d"):
        (source.directory / directory).mkdir()
        # The entry for everyone applies only to the directory. It stands for Windows' "bypass traverse checking".
        source.set_permissions(
            directory, Entry("everyone", mask=_TRAVERSE_MASK), *generate_entries(rng, _DIRECTORY_FLAGS)
        )
        for index in range(4):
            paths.append(f"{directory}/{index}.txt")
            source.create_file(paths[-1], f"Marker in {paths[-1]}.")
    connector = ConnectorClient(knowledge_base, source)
    connector.link_identities(*links)

    for expected_changes in ({"added": 16}, {}):
        for path in rng.sample(paths, 6):
            source.set_permissions(path, *generate_entries(rng, [0]))
        assert connector.run_sync()["changes"] == expected_changes
        expected = {name: {path for path in paths if source.can_open(name, path)} for name in users}
        assert {name: connector.search_names("marker", user) for name, user in users.items()} == expected
        assert 0 < sum(map(len, expected.values())) < len(paths) * len(users)


@pytest.mark.parametrize("type_name", ["confluence", "sharepoint", "google-drive", "feishu"])
def test_permission_change_in_hosted_source_reaches_search(
    type_name, operator, create_source, knowledge_base, create_provisioned_user
):
    ann = create_provisioned_user(emails=[{"value": "Ann@example.com", "type": "work"}])
    bob = create_provisioned_user(emails=[{"value": "bob@example.com", "primary": True}])
    namesake = create_provisioned_user(
        displayName="Ann", emails=[{"value": "ann@example.com", "type": "home"}]
    )
    source = create_source(type_name)
    document = source.write_document("HR/salaries", "Marker: the bonus is paid in March.")
    connector = ConnectorClient(knowledge_base, source)
    # Feishu's groups have no listed members, so they need a link.
    connector.link_identities({"sourceId": "groupid:group", "subject": bob.id})
    for readers, expected_results in ((["ann"], [True, False, False]), (["group"], [False, True, False])):
        document.readers = readers
        assert connector.run_sync()["errors"] == {}
        assert [
            bool(connector.search_names("marker", user)) for user in (ann, bob, namesake)
        ] == expected_results


def call_on_download(source, document, function):
    """Call `function` once, when the content of `document` is requested and before it is sent."""

    def inspect_request(request):
        is_download = request.path.endswith((f"{document.id}/content", f"{document.id}/download"))
        if is_download or {"alt", "body-format"} & request.query.keys():
            source.server.fault = lambda request: None
            function()

    source.server.fault = inspect_request


@pytest.mark.parametrize(
    ("type_name", "restricted_attribute"),
    [
        ("confluence", "readers"),
        ("confluence", "space_readers"),
        ("sharepoint", "readers"),
        ("google-drive", "readers"),
        ("feishu", "readers"),
        ("feishu", "space_readers"),
    ],
)
def test_edit_after_restriction_during_run_is_hidden_from_former_reader(
    type_name, restricted_attribute, create_source, knowledge_base, create_provisioned_user
):
    ann, dora = (
        create_provisioned_user(emails=[{"value": f"{name}@example.com", "type": "work"}])
        for name in ("ann", "dora")
    )
    source = create_source(type_name)
    document = source.write_document("HR/salaries", "The bonus is paid in March.")
    if type_name == "confluence":
        source.space_readers = ["ann", "dora"]
    restricted_object = document if restricted_attribute == "readers" else source
    setattr(restricted_object, restricted_attribute, ["ann", "dora"])
    connector = ConnectorClient(knowledge_base, source)
    connector.run_sync()

    def restrict_and_edit():
        setattr(restricted_object, restricted_attribute, ["dora"])
        source.write_document("HR/salaries", "The layoffs begin in May.")

    source.write_document("HR/salaries", "The bonus is paid in April.")
    call_on_download(source, document, restrict_and_edit)
    run = connector.run_sync()
    assert not connector.search_names("layoffs", ann)
    assert list(run["errors"].values()) == ["SOURCE_ERROR"] and connector.search_names("march", dora)
    assert connector.run_sync()["changes"] == {"updated": 1}
    assert [bool(connector.search_names("layoffs", user)) for user in (ann, dora)] == [False, True]


@pytest.mark.parametrize("is_share_restricted", [False, True])
def test_smb_restriction_during_download_defers_import(
    is_share_restricted, source, knowledge_base, users, links
):
    source.server.set_share_permissions(Entry("user1"))
    source.config["share"] = "restricted"
    # The listing transfers fewer bytes than the limit, and the download more.
    source.write_document("salaries", "Marker." + " " * 60_000)
    source.proxy.hold_after_bytes = 30_000
    connector = ConnectorClient(knowledge_base, source)
    connector.link_identities(*links)
    run = connector.start_run()
    wait_until(lambda: source.proxy.is_holding)
    if is_share_restricted:
        source.server.set_share_permissions(Entry("user2"))
    else:
        source.set_permissions("salaries.txt", Entry("user2"))
    source.proxy.release_responses()
    assert connector.wait_for_run(run)["errors"] == {"salaries.txt": "SOURCE_ERROR"}
    assert connector.search_names("marker", users["user1"]) == set()


def test_download_is_followed_by_reading_members_and_permissions_again(
    create_source, knowledge_base, create_provisioned_user
):
    bob, dora = (
        create_provisioned_user(emails=[{"value": f"{name}@example.com", "type": "work"}])
        for name in ("bob", "dora")
    )
    source = create_source("sharepoint")
    document = source.write_document("HR/salaries", "The layoffs begin in May.")
    document.readers = ["ann", "group"]
    connector = ConnectorClient(knowledge_base, source)

    def remove_bob():
        # The order of the readers is not a change.
        document.readers.reverse()
        members = {"value": [{"id": "dora", "mail": "dora@example.com"}]}
        source.server.fault = lambda request: members if "/groups/" in request.path else None

    def refuse_permission_requests():
        source.server.fault = lambda request: Response({}, 403) if "/permissions" in request.path else None

    call_on_download(source, document, remove_bob)
    assert connector.run_sync()["changes"] == {"added": 1}
    assert [bool(connector.search_names("layoffs", user)) for user in (bob, dora)] == [False, True]

    source.server.requests.clear()
    assert connector.run_sync()["changes"] == {}
    assert sum(request.path.endswith("/permissions") for request in source.server.requests) == 1

    source.write_document("HR/salaries", "The merger follows in June.")
    call_on_download(source, document, refuse_permission_requests)
    assert connector.run_sync()["changes"] == {"failed": 1}
    assert not connector.search_names("merger", dora)


def test_directory_id_maps_identity_until_it_changes(
    source, knowledge_base, create_provisioned_user, operator
):
    user, connector = (
        create_provisioned_user(externalId=SIDS["user1"]),
        ConnectorClient(knowledge_base, source),
    )
    connector.run_sync()

    def list_matches(**parameters):
        identities = knowledge_base.get_json(f"{connector.path}/identities", **parameters)["items"]
        return {identity["sourceId"]: identity["matchedSubjects"] for identity in identities}

    assert connector.search_names("marker", user) == {"salaries.txt"}
    assert list_matches() == {SIDS["reader"]: [], SIDS["user1"]: [user.id]}
    assert list_matches(unmapped=True, limit=1) == {SIDS["reader"]: []}
    patch_resource(operator, user.resource, {"op": "replace", "path": "externalId", "value": "other"})
    assert connector.search_names("marker", user) == set()
    assert SIDS["user1"] in list_matches(unmapped=True)


def test_new_reader_never_sees_content_from_before_permission_change(
    connector, source, knowledge_base, users, provider
):
    old_reader, new_reader = users["user1"], users["user2"]
    source.write_document("salaries", "Marker: a version for all staff.")
    source.set_permissions("salaries.txt", Entry("user1"), Entry("user2"))
    with provider.hold_requests():
        run = connector.start_run()
        wait_until(lambda: connector.get_run(run)["counts"]["indexing"] == 1)
        assert connector.search_names("bonus", old_reader)
        assert not connector.search_names("bonus", new_reader)
        assert explain_access(connector, new_reader)["reason"] == "SOURCE_CONTENT_OUTDATED"
    connector.wait_for_run(run)
    assert connector.search_names("staff", new_reader)

    # The old text stays searchable if the new content is rejected.
    (source.directory / "salaries.txt").write_text(" ")
    source.set_permissions("salaries.txt", Entry("user2"), Entry("user3"))
    for _ in range(2):
        assert connector.run_sync()["errors"]
        assert [name for name, user in users.items() if connector.search_names("staff", user)] == ["user2"]


def test_disabled_file_stays_disabled_when_its_item_returns_with_other_content(
    connector, source, knowledge_base
):
    path = f"files/{connector.list_files()['salaries.txt']['id']}"
    knowledge_base.request_json("PATCH", path, enabled=False, metadata={"team": "HR"})
    source.write_document("other", "The gym opens at six.")
    for text in ("", "Marker: the bonus is paid in May."):
        source.write_document("salaries", text)
        connector.run_sync()
    file = connector.list_files()["salaries.txt"]
    assert (file["enabled"], file["metadata"]) == (False, {"team": "HR"})


def test_source_permissions_bind_editors_admins_and_grants(connector, knowledge_base, users, operator):
    file = connector.list_files()["salaries.txt"]
    path, reader = f"{knowledge_base.url}/files/{file['id']}", users["user1"]
    (segment,) = get_success_json(reader.get(f"{path}/segments"))["items"]
    revisions = {"before": file["revision"], "after": file["revision"]}
    content_routes = [
        route
        for route, methods in get_success_json(operator.get("/openapi.json"))["paths"].items()
        if "/files/{id}/" in route and "get" in methods and not route.endswith("/read-access")
    ]
    assert len(content_routes) >= 5
    viewer = create_user(operator)
    for target in ({"folder": "/"}, {"fileId": file["id"]}):
        create_grant(operator, knowledge_base.code, viewer, **target)
    for user in (users["user3"], users["user4"]):
        create_grant(operator, knowledge_base.code, user, folder="/")
        create_grant(operator, knowledge_base.code, user, fileId=file["id"])
        for route in content_routes:
            url = route.format(kbCode=knowledge_base.code, id=file["id"], page=1)
            assert user.get(url, params=revisions if "compar" in route else {}).status_code in (403, 404), (
                route
            )
        assert user.patch(f"{path}/segments/{segment['id']}", json={"enabled": True}).status_code == 403
        upload = user.post(f"{knowledge_base.url}/files", files={"file": (file["name"], b"Other text.")})
        assert upload.json()["code"] == "NAME_TAKEN"
        assert get_success_json(user.get(f"{path}/read-access")) == {"text": False, "original": False}
        assert connector.search_names("marker", user) == set()
        assert (
            "bonus"
            not in user.get(f"{knowledge_base.url}/hits/segments", params={"kind": "neverHit"})
            .raise_for_status()
            .text
        )
        assert get_success_json(user.patch(path, json={"metadata": {"managed": True}}))["source"][
            "permissions"
        ]
    assert connector.search_names("marker", reader) == {"salaries.txt"}
    for user, is_listed in ((reader, True), (viewer, False)):
        files = get_success_json(user.get(f"{knowledge_base.url}/files"))["items"]
        assert (file["id"] in [item["id"] for item in files]) == is_listed
    assert get_success_json(reader.get(f"{path}/read-access")) == {"text": True, "original": True}


def test_unmapped_deny_entry_denies_everyone_until_it_is_linked(connector, source, knowledge_base, users):
    source.set_permissions("salaries.txt", Entry("accounts", False), Entry("everyone"))
    connector.run_sync()
    explanation = explain_access(connector, users["user2"])
    assert (explanation["retrievable"], explanation["reason"]) == (False, "SOURCE_DENIES")
    assert [entry["sourceId"] for entry in explanation["sourceEntries"] if entry["unmappedDenial"]] == [
        SIDS["accounts"]
    ]
    unmapped = knowledge_base.get_json(f"{connector.path}/identities", unmapped=True)["items"]
    assert {identity["sourceId"]: identity["deniesEveryone"] for identity in unmapped} == {
        SIDS["accounts"]: True,
        SIDS["reader"]: False,
    }

    connector.link_identities({"sourceId": SIDS["accounts"], "nobody": True})
    assert explain_access(connector, users["user2"])["reason"] == "SOURCE_ALLOWS"
    # The administrator has no identity in the source, so "everyone" does not include them.
    assert connector.search_names("marker") == set()
    unknown_link = {"sourceId": SIDS["accounts"], "subject": "absent"}
    assert (
        knowledge_base.send_request("PATCH", f"{connector.path}/identities", links=[unknown_link]).status_code
        == 404
    )


def test_stale_and_unreadable_permissions_grant_nobody(connector, source, knowledge_base, users):
    reader = users["user1"]
    with source.simulate_outage():
        connector.run_sync("FAILED")
    assert connector.search_names("marker", reader)
    knowledge_base.execute_sql(
        "UPDATE connector_item SET listed_at = now() - interval '25 hours' WHERE connector_id = %s",
        connector.id,
    )
    assert connector.search_names("marker", reader) == set()
    assert explain_access(connector, reader)["reason"] == "SOURCE_PERMISSIONS_STALE"
    connector.run_sync()
    assert connector.search_names("marker", reader)

    # An entry for Owner Rights removes the owner's implicit right to read the descriptor.
    source.set_permissions(
        "salaries.txt", Entry("user1"), reader_entry=Entry("owner rights", mask=_READ_ATTRIBUTES_MASK)
    )
    assert connector.run_sync()["errors"]["salaries.txt"] == "SOURCE_ERROR"
    assert connector.search_names("marker", reader) == set()
    assert explain_access(connector, reader)["reason"] == "SOURCE_PERMISSIONS_UNREADABLE"


def test_permissions_are_never_dropped_implicitly(connector, source, knowledge_base, create_knowledge_base):
    body = {"name": "Test", "type": "smb", "config": source.config, "credentials": source.credentials}
    response = create_knowledge_base().send_request("POST", "connectors", **body)
    assert get_status_and_code(response) == (409, "GRANT_NOT_ENFORCED")
    assert (
        knowledge_base.client.delete(f"{knowledge_base.url}/{connector.path}?keepFiles=true").status_code
        == 422
    )

    def open_base():
        change = {"baseRevision": knowledge_base.get_json("settings-context")["revision"]}
        return knowledge_base.send_request(
            "PUT", "settings-if-unchanged", **change, changes={"accessMode": "ALL_CALLERS"}
        )

    assert open_base().status_code == 409
    knowledge_base.request_json("DELETE", connector.path)
    assert open_base().status_code == 409
    knowledge_base.request_json("POST", "file-actions", action="PURGE", folder="")
    assert open_base().status_code == 200
