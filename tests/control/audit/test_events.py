"""Recording, listing and exporting audit events."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.api import KB_PATH, change_settings, create_base, get_success_json
from tests.support.identities import create_api_key, create_embed_app, create_embed_user, create_user
from tests.support.waiting import wait_until


def list_events(client, **filters):
    return get_success_json(client.get("/api/audit", params=filters))["items"][::-1]


def test_local_change_and_its_event_commit_in_one_transaction(stack, owner):
    group = owner.post("/api/groups", json={"name": "HR"})
    assert owner.post("/api/groups", json={"name": "HR"}).status_code == 409
    done_event, refused_event = list_events(owner, action="group.")
    assert (done_event["outcome"], done_event["subject"], done_event["resource"]["id"]) == (
        "DONE",
        owner.id,
        group.json()["id"],
    )
    assert done_event["requestId"] == group.headers["x-request-id"]
    assert (refused_event["outcome"], refused_event["errorCode"]) == ("REFUSED", "DUPLICATE_CODE")

    transaction_ids_sql = """
        SELECT xmin::text FROM user_group WHERE id = %s UNION SELECT xmin::text FROM audit_event WHERE id = %s
    """
    assert len(stack.run_sql("control", transaction_ids_sql, [group.json()["id"], done_event["id"]])) == 1


def test_remote_change_is_recorded_before_it_is_sent(stack, owner):
    kb_code = create_base(owner)
    with ThreadPoolExecutor(1) as pool:
        with stack.pause_temporarily("knowledge"):
            deletion = pool.submit(owner.delete, f"{KB_PATH}/{kb_code}")
            (sent_event,) = wait_until(lambda: list_events(owner, action="base.delete"))
        get_success_json(deletion.result())
    assert (sent_event["outcome"], sent_event["resource"]) == ("SENT", {"kbCode": kb_code})
    (done_event,) = list_events(owner, action="base.delete", outcome="DONE", resource=kb_code)
    assert done_event["follows"] == sent_event["id"]


def test_events_contain_no_content_or_secret(stack, owner):
    create_user(owner, name="CONFIDENTIAL", password="CONFIDENTIAL password")
    change_settings(owner, create_base(owner), description="CONFIDENTIAL", accessMode="FILE_GRANTS")
    secrets = ["CONFIDENTIAL", create_api_key(owner).token, create_embed_app(owner)["secret"]]
    events = stack.run_sql("control", "SELECT * FROM audit_event WHERE tenant_id = %s", [owner.tenant_id])
    assert not [secret for secret in secrets if secret in str(events)]
    changes = list_events(owner, action="base.settings")[0]["resource"]["changes"]
    assert changes == {"accessMode": "FILE_GRANTS", "otherFields": ["description"]}


@pytest.mark.parametrize(
    "statement", ["UPDATE audit_event SET action = ''", "DELETE FROM audit_event", "TRUNCATE audit_event"]
)
def test_audit_table_rejects_update_delete_and_truncate(stack, statement):
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        stack.run_sql("control", statement)


def test_export_includes_all_events_and_escapes_formulas(stack, owner):
    get_success_json(
        create_embed_user(owner, subject='=SUM(1,"2")').post(
            "/api/embed/memories", json={"content": "Likes tea"}
        )
    )
    insert_events_sql = """
        INSERT INTO audit_event (id, tenant_id, domain, subject, credential_id, action, outcome, resource, request_id)
        SELECT %(tenant)s || n, %(tenant)s, 'platform', 'user', '', 'memory.create', 'DONE', '{}', '-'
        FROM generate_series(1, 2100) AS n
    """
    stack.run_sql("control", insert_events_sql, {"tenant": owner.tenant_id})
    export = owner.get("/api/audit/export", params={"action": "memory.create"})
    rows = list(csv.DictReader(io.StringIO(export.content.decode("utf-8-sig"))))
    assert len({row["id"] for row in rows}) == len(rows) == 2101
    assert {row["subject"] for row in rows} == {"user", '\'=SUM(1,"2")'}


def test_list_events_filters_by_time(owner):
    create_api_key(owner)
    assert len(list_events(owner, since="0001-01-01T00:00:00+14:00", until="9999-12-31T23:59:59-12:00")) == 1
    assert list_events(owner, since="2999-01-01T00:00:00Z") == []
