"""Tests of webhooks, with a receiver on loopback and the reference Standard Webhooks library."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from citewell import InvalidWebhookSignature
from citewell.webhooks import verify_webhook
from tests.control.auth.test_leaked_keys import preview_leak, revoke_as_leaked
from tests.gateway.support import post_chat
from tests.support.api import (
    KB_PATH,
    create_base,
    generate_name,
    get_status_and_code,
    get_success_json,
    upload_and_wait,
)
from tests.support.identities import create_api_key, create_tenant
from tests.support.retention import find_tables_containing
from tests.support.waiting import wait_until

WEBHOOKS_PATH = "/api/webhooks"


class ReceiverHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(
            (self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
        )
        self.send_response(self.server.status)
        self.send_header("location", "/redirected")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), ReceiverHandler) as server:
        server.requests, server.status = [], 204
        server.url = f"http://127.0.0.1:{server.server_port}/events"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def webhook(stack, admin, owner, receiver):
    """A webhook of `owner`'s tenant. Only the operator may set a loopback URL, so it is moved there."""
    created = get_success_json(admin.post(WEBHOOKS_PATH, json={"url": receiver.url, "enabled": False}))
    statement = "UPDATE webhook SET tenant_id = %s, enabled = true WHERE id = %s"
    stack.run_sql("knowledge", statement, [owner.tenant_id, created["id"]])
    path = f"{WEBHOOKS_PATH}/{created['id']}"
    yield created | {"path": path}
    get_success_json(owner.delete(path))


def run_jobs_now(stack, kind):
    stack.run_sql("knowledge", "UPDATE job SET run_at = now() WHERE kind = %s AND NOT leased", [kind])


def wait_for_events(stack, receiver, webhook, event_type, count=1):
    """Return the data of the first `count` events of `event_type`, after verifying their signatures."""

    def list_event_data():
        run_jobs_now(stack, "webhooks.monitor")
        events = [Webhook(webhook["secret"]).verify(*request) for request in receiver.requests]
        items = [event["data"] for event in events if event["type"] == event_type]
        return items if len(items) >= count else None

    return wait_until(list_event_data, interval=0.3)


def list_deliveries(client, webhook, **filters):
    return get_success_json(client.get(f"{webhook['path']}/deliveries", params=filters))["items"]


def test_import_events_are_signed_and_contain_no_names_or_text(stack, admin, owner, receiver, webhook):
    upload_and_wait(admin, create_base(admin), "other.md", "Another tenant's file.")
    code = create_base(owner)
    file = upload_and_wait(owner, code, "xylophone.md", "The xylophone bonus is paid in March.")
    failed_file = upload_and_wait(owner, code, "xylophone.pdf", "%PDF-1.7 xylophone", expect="FAILED")
    assert wait_for_events(stack, receiver, webhook, "import.finished") == [
        {"kbCode": code, "fileId": file["id"], "revision": file["revision"]}
    ]
    [failure] = wait_for_events(stack, receiver, webhook, "import.failed")
    assert (failure["fileId"], failure["errorCode"]) == (failed_file["id"], failed_file["error"]["code"])
    assert not any(b"xylophone" in body for body, _ in receiver.requests)
    assert not find_tables_containing(stack, webhook["secret"])
    assert "secret" not in get_success_json(owner.get(webhook["path"]))


def test_connector_run_and_lapsed_permissions_are_reported_once(stack, owner, receiver, webhook):
    changes = {"events": ["connector_run.finished", "permissions.lapsed"]}
    get_success_json(owner.patch(webhook["path"], json=changes))
    (directory := stack.source_directory / generate_name()).mkdir(parents=True)
    (directory / "leave.txt").write_text("Staff get 25 days of leave.")
    connectors_path = f"{KB_PATH}/{create_base(owner)}/connectors"
    body = {"name": "Share", "type": "directory", "config": {"path": str(directory)}, "intervalSeconds": None}
    connector_id = get_success_json(owner.post(connectors_path, json=body))["id"]
    run = get_success_json(owner.post(f"{connectors_path}/{connector_id}/runs"))
    [data] = wait_for_events(stack, receiver, webhook, "connector_run.finished")
    assert (data["runId"], data["state"], data["counts"]["added"]) == (run["id"], "SUCCEEDED", 1)

    for statement in (
        "UPDATE connector SET reads_permissions = true WHERE id = %s",
        "UPDATE connector_item SET listed_at = now() - interval '25 hours' WHERE connector_id = %s",
    ):
        stack.run_sql("knowledge", statement, [connector_id])
    [data] = wait_for_events(stack, receiver, webhook, "permissions.lapsed")
    assert (data["connectorId"], data["fileCount"]) == (connector_id, 1)
    run_jobs_now(stack, "webhooks.monitor")
    idle_sql = "SELECT 1 FROM job WHERE kind = 'webhooks.monitor' AND run_at > now() AND NOT leased"
    wait_until(lambda: stack.run_sql("knowledge", idle_sql))
    assert [item["event"]["type"] for item in list_deliveries(owner, webhook)] == changes["events"][::-1]


def test_exhausted_quotas_are_reported_once(stack, admin, owner, provider, receiver, webhook):
    code, instance_id = create_base(owner), provider.register_instance(owner)
    get_success_json(admin.put(f"/api/tenants/{owner.tenant_id}/storage-quota", json={"maxBytes": 3}))
    get_success_json(owner.put("/api/models/budget", json={"tokensPerDay": 0}))
    for _ in range(2):
        assert owner.post(f"{KB_PATH}/{code}/files", files={"file": ("a.txt", b"text")}).status_code == 413
        assert post_chat(owner, instance_id).status_code == 429
    items = wait_for_events(stack, receiver, webhook, "quota.exhausted", 2)
    assert {data["quota"]: data["limit"] for data in items} == {"storage": 3, "tokensPerDay": 0}
    assert len(list_deliveries(owner, webhook)) == 2


def test_failed_delivery_is_retried_with_same_id_and_follows_no_redirect(stack, owner, receiver, webhook):
    receiver.status = 307
    delivery_id = get_success_json(owner.post(f"{webhook['path']}/test"))["id"]

    def find_failed_delivery():
        run_jobs_now(stack, "webhook.deliver")
        return list_deliveries(owner, webhook, state="FAILED")

    [delivery] = wait_until(find_failed_delivery)
    assert (delivery["attempts"], delivery["responseStatus"], len(receiver.requests)) == (10, 307, 10)
    receiver.status = 200
    get_success_json(owner.post(f"{webhook['path']}/deliveries/{delivery_id}/retry"))
    wait_until(lambda: list_deliveries(owner, webhook, state="DELIVERED"))
    assert {headers["webhook-id"] for _, headers in receiver.requests} == {delivery_id}


@pytest.mark.parametrize("overlap_seconds", [60, 0])
def test_old_secret_signs_only_during_overlap(owner, receiver, webhook, overlap_seconds):
    rotated = get_success_json(
        owner.post(f"{webhook['path']}/secret", json={"overlapSeconds": overlap_seconds})
    )
    get_success_json(owner.post(f"{webhook['path']}/test"))
    [request] = wait_until(lambda: receiver.requests)
    assert verify_webhook(*request, rotated["secret"]).tenant_id == owner.tenant_id
    if overlap_seconds:
        assert Webhook(webhook["secret"]).verify(*request)["type"] == "webhook.test"
    else:
        with pytest.raises(WebhookVerificationError):
            Webhook(webhook["secret"]).verify(*request)


def test_address_rules_apply_on_save_and_on_delivery(stack, admin, owner, receiver, webhook):
    for client, url in (
        (owner, receiver.url),
        (admin, stack.url),
        (admin, receiver.url.replace("http", "ftp")),
    ):
        assert get_status_and_code(client.post(WEBHOOKS_PATH, json={"url": url})) == (422, "ADDRESS_REFUSED")
    assert owner.patch(webhook["path"], json={"url": receiver.url}).status_code == 422
    statement = "UPDATE webhook SET allows_private_addresses = false WHERE id = %s"
    stack.run_sql("knowledge", statement, [webhook["id"]])
    get_success_json(owner.post(f"{webhook['path']}/test"))
    assert "private address" in wait_until(lambda: list_deliveries(owner, webhook)[0]["error"])
    assert receiver.requests == []


def test_webhook_is_hidden_from_other_tenants_and_can_be_disabled(admin, owner, webhook):
    other_tenant, path = create_tenant(admin), webhook["path"]
    assert get_success_json(other_tenant.get(WEBHOOKS_PATH))["items"] == []
    for method, suffix in (("GET", ""), ("DELETE", ""), ("POST", "/secret"), ("GET", "/deliveries")):
        assert other_tenant.request(method, path + suffix).status_code == 404
    get_success_json(owner.patch(path, json={"enabled": False}))
    assert get_status_and_code(owner.post(f"{path}/test")) == (409, "WEBHOOK_DISABLED")


@pytest.mark.parametrize(("age_seconds", "suffix"), [(0, b" "), (301, b""), (-310, b"")])
def test_verify_webhook_rejects_altered_and_outdated_requests(age_seconds, suffix):
    secret, sent_at = "whsec_c2VjcmV0", datetime.now(UTC) - timedelta(seconds=age_seconds)
    body = json.dumps({"id": "1", "type": "webhook.test", "timestamp": 0, "tenantId": "t", "data": {}})
    headers = {
        "Webhook-Id": "1",
        "Webhook-Timestamp": str(int(sent_at.timestamp())),
        "Webhook-Signature": Webhook(secret).sign("1", sent_at, body),
    }
    assert verify_webhook(body.encode(), headers, secret, tolerance_seconds=400).id == "1"
    for sent_headers in (headers, {}):
        with pytest.raises(InvalidWebhookSignature):
            verify_webhook(body.encode() + suffix, sent_headers, secret)


def test_revoking_leaked_key_disables_webhooks_whose_url_or_secret_it_set(admin, receiver):
    leaked_key, body = create_api_key(admin), {"url": receiver.url, "events": ["quota.exhausted"]}
    clients = {"created": leaked_key, "deleted": leaked_key, "reset": leaked_key, "partly reset": leaked_key}
    clients |= dict.fromkeys(("redirected", "rotated", "described"), admin)
    ids = {
        name: get_success_json(client.post(WEBHOOKS_PATH, json=body))["id"]
        for name, client in clients.items()
    }
    paths = {name: f"{WEBHOOKS_PATH}/{webhook_id}" for name, webhook_id in ids.items()}
    get_success_json(admin.delete(paths.pop("deleted")))
    try:
        for client, name in ((leaked_key, "redirected"), (admin, "reset")):
            get_success_json(client.patch(paths[name], json={"url": f"{receiver.url}/other"}))
        for client, name in ((leaked_key, "rotated"), (admin, "reset"), (admin, "partly reset")):
            get_success_json(client.post(f"{paths[name]}/secret", json={}))
        get_success_json(leaked_key.patch(paths["described"], json={"description": "Alerts"}))

        expected_names = ["created", "partly reset", "redirected", "rotated"]
        items = preview_leak(admin, leaked_key)["items"]
        assert [(item["kind"], item["id"]) for item in items] == [
            ("WEBHOOK", ids[name]) for name in expected_names
        ]
        revoke_as_leaked(admin, leaked_key)
        disabled_names = [
            name for name, path in paths.items() if not get_success_json(admin.get(path))["enabled"]
        ]
        assert disabled_names == expected_names
        assert preview_leak(admin, leaked_key)["items"] == []
    finally:
        for path in paths.values():
            get_success_json(admin.delete(path))
