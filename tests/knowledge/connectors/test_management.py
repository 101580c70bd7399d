"""Who may add which connector, and how its credentials are protected."""

import pytest

from tests.knowledge.connectors.sources.files import PASSWORD
from tests.knowledge.connectors.sources.servers import Response, ScriptedServer
from tests.knowledge.connectors.support import ConnectorClient
from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_tenant, create_user
from tests.support.knowledge_base import KnowledgeBaseClient
from tests.support.waiting import wait_until


def post_connector(knowledge_base, client=None, **fields):
    body = {"name": "Test", "intervalSeconds": None} | fields
    return (client or knowledge_base.client).post(f"{knowledge_base.url}/connectors", json=body)


def test_managing_requires_admin_role_and_right(knowledge_base, operator, create_source):
    fields = {"type": "directory", "config": create_source("directory").config}
    statuses = [
        post_connector(knowledge_base, create_user(operator, role, rights=rights), **fields).status_code
        for role, rights in (("ADMIN", []), ("EDITOR", ["CONNECTOR_MANAGE"]), ("ADMIN", ["CONNECTOR_MANAGE"]))
    ]
    assert statuses == [403, 403, 201]


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ({"type": "ftp", "config": {}}, "Use one of: "),
        ({"type": "directory", "config": {"folder": "/"}}, "Its fields are: include, exclude, path"),
        ({"type": "directory", "config": {"path": "relative"}}, "path"),
        ({"type": "directory", "config": {"path": "/"}}, "CITEWELL_CONNECTOR_DIRECTORIES"),
        ({"type": "git", "config": {"url": "file:///srv/repository"}}, "must name a host"),
        ({"type": "git", "config": {"url": "/srv/repository"}}, "must name a host"),
        ({"type": "git", "config": {"url": "ext::helper"}}, "must name a host"),
        ({"type": "webdav", "config": {"url": f"http://reader:{PASSWORD}@localhost/"}}, "`credentials`"),
        ({"type": "git", "config": {}, "permissions": "SOURCE"}, "cannot read permissions"),
    ],
)
def test_invalid_connector_is_refused_with_cause(knowledge_base, fields, expected_text):
    response = post_connector(knowledge_base, **fields)
    assert response.status_code == 422 and expected_text in response.json()["detail"]
    assert PASSWORD not in response.text


def test_directory_cannot_leave_allowed_roots(knowledge_base, create_source, tmp_path):
    source = create_source("directory")
    (tmp_path / "secret.txt").write_text("Outside the allowed directories.")
    (source.directory / "link").symlink_to(tmp_path)
    for path in (f"{source.directory}/link", f"{source.directory}/../..", f"{source.directory.parent}-other"):
        assert post_connector(knowledge_base, type="directory", config={"path": path}).status_code == 422

    connector = ConnectorClient(knowledge_base, source, config={"path": f"{source.directory}/later"})
    (source.directory / "later").symlink_to(tmp_path)
    assert "CITEWELL_CONNECTOR_DIRECTORIES" in connector.run_sync("FAILED")["error"]["detail"]


def test_loopback_requires_installation_right_and_own_ports_are_refused(
    connectors_stack, knowledge_base, operator, create_source
):
    source = create_source("website")
    manager = create_user(operator, "ADMIN", rights=["CONNECTOR_MANAGE"])
    response = post_connector(knowledge_base, manager, type="website", config=source.config)
    assert get_status_and_code(response) == (422, "ADDRESS_REFUSED")
    connector = ConnectorClient(knowledge_base, source)
    response = manager.patch(f"{knowledge_base.url}/{connector.path}", json={"config": source.config})
    assert get_status_and_code(response) == (422, "ADDRESS_REFUSED")

    for port in (
        *connectors_stack.ports.values(),
        connectors_stack.postgres.port,
        connectors_stack.valkey.port,
    ):
        response = post_connector(knowledge_base, type="website", config={"url": f"http://127.0.0.1:{port}"})
        assert get_status_and_code(response) == (422, "ADDRESS_REFUSED")


def test_credentials_are_encrypted_masked_and_bound_to_config(
    connectors_stack, knowledge_base, create_source
):
    source, other_source = create_source("webdav"), create_source("webdav")
    connector = ConnectorClient(knowledge_base, source)
    connector.run_sync()
    assert knowledge_base.get_json(connector.path)["hasCredentials"]
    (row,) = knowledge_base.execute_sql("SELECT * FROM connector WHERE id = %s", connector.id)
    events = get_success_json(knowledge_base.client.get("/api/audit", params={"action": "connector."}))[
        "items"
    ]
    assert {"connector.create", "connector.run"} <= {event["action"] for event in events}
    logs = [connectors_stack.read_log(name) for name in ("control", "knowledge", "knowledge-worker")]
    assert PASSWORD not in str([row, events, logs, knowledge_base.get_json("connectors")])

    assert knowledge_base.send_request("PATCH", connector.path, config=other_source.config).status_code == 422
    assert connector.update_fields(config=source.config | {"exclude": ["old/*"]})["hasCredentials"]
    assert not connector.update_fields(config=other_source.config, credentials={})["hasCredentials"]


def test_redirect_to_other_origin_carries_no_credentials(knowledge_base, create_source, exit_stack):
    source = create_source("git")
    other_server = ScriptedServer(exit_stack, lambda request: Response(status=401))
    source.server.fault = lambda request: Response(status=302, headers={"location": other_server.url})
    assert ConnectorClient(knowledge_base, source).run_sync("FAILED")["error"]["code"] == "SOURCE_ERROR"
    assert [request.headers["authorization"] for request in other_server.requests] == [None]


def test_disabled_tenant_runs_no_connector_until_enabled(
    connectors_stack, operator, provider, create_source, knowledge_base
):
    owner, source = create_tenant(operator), create_source("directory")
    source.write_document("leave", "Employees get twenty vacation days.")
    other_connector = ConnectorClient(knowledge_base, create_source("directory"), intervalSeconds=3600)
    other_connector.run_sync()
    tenant_base = KnowledgeBaseClient(connectors_stack, owner, provider.register_instance(owner, "EMBEDDING"))
    connector = ConnectorClient(tenant_base, source, intervalSeconds=1)

    def get_schedule(connector_id):
        statement = """SELECT next_run_at, last_run_id, state FROM connector
            LEFT JOIN connector_run ON connector_run.id = last_run_id WHERE connector.id = %s"""
        return tenant_base.execute_sql(statement, connector_id)[0]

    with provider.hold_requests():
        run = connector.start_run()
        get_success_json(operator.patch(f"/api/tenants/{owner.tenant_id}", json={"disabled": True}))
        wait_until(lambda: get_schedule(connector.id)["state"] != "RUNNING")
    assert get_schedule(connector.id) == {"next_run_at": None, "last_run_id": run["id"], "state": "FAILED"}
    assert get_schedule(other_connector.id)["next_run_at"]

    get_success_json(operator.patch(f"/api/tenants/{owner.tenant_id}", json={"disabled": False}))
    assert connector.get_run(run)["error"]["code"] == "RUN_CANCELLED"
    wait_until(lambda: get_schedule(connector.id)["last_run_id"] != run["id"])
    connector.update_fields(intervalSeconds=None)


def test_changing_config_cancels_active_run(knowledge_base, create_source):
    source = create_source("website")
    source.write_document("leave", "Employees get twenty vacation days.")
    source.proxy.hold_after_bytes = 0
    connector = ConnectorClient(knowledge_base, source)
    run = connector.start_run()
    wait_until(lambda: source.proxy.is_holding)
    connector.update_fields(config=source.config | {"exclude": ["leave*"]})
    source.proxy.release_responses()
    assert connector.wait_for_run(run, "FAILED")["error"]["code"] == "RUN_CANCELLED"
    assert connector.run_sync()["changes"] == {} == connector.list_files()
