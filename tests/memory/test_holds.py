import time
from functools import partial

from citewell_cli.launcher.keys import SERVICES
from citewell_contracts.control.mappings import MAPPED_IDENTITIES
from citewell_contracts.wire import Nothing
from tests.memory.support import (
    ERASE_ALL,
    build_caller,
    delete_memory,
    edit_memory,
    get_memories_path,
    list_contents,
    recall_contents,
    save_memory,
)
from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_embed_user, create_tenant, create_user
from tests.support.retention import (
    create_hold,
    describe_person,
    release_hold,
    run_concurrently,
    send_signed_request,
    set_retention,
    start_erasure,
    wait_for_receipt,
)
from tests.support.waiting import wait_until


def list_stored_contents(stack, tenant_admin):
    rows = stack.run_sql(
        "control", "SELECT content FROM memory WHERE tenant_id = %s", [tenant_admin.tenant_id]
    )
    return sorted(row["content"] for row in rows)


def backdate_memory(stack, memory, days):
    backdate_sql = "UPDATE memory SET updated_at = now() - make_interval(days => %s) WHERE id = %s"
    stack.run_sql("control", backdate_sql, [days, memory["id"]])


def post_user_mapping(tenant_admin, user, customer):
    return tenant_admin.post("/api/user-mappings", json={"userId": user.id, **describe_person(customer)})


def test_each_compliance_route_requires_its_own_right(admin, tenant_admin, user):
    rights_by_path = {
        "/api/holds": "LEGAL_HOLD",
        "/api/retention-policies": "LEGAL_HOLD",
        "/api/erasures": "ERASURE",
        "/api/user-mappings": "USER_MAPPING",
    }
    for right in set(rights_by_path.values()):
        client = create_user(tenant_admin, "ADMIN", rights=[right])
        for path, required_right in rights_by_path.items():
            assert client.get(path).status_code == (200 if required_right == right else 403)
            assert client.post(path, json={}).status_code == (422 if required_right == right else 403)
    other_tenant_admin, hold_id = (
        create_tenant(admin),
        create_hold(tenant_admin, person=describe_person(user)),
    )
    assert other_tenant_admin.delete(f"/api/holds/{hold_id}").status_code == 404
    assert other_tenant_admin.post("/api/holds", json={"person": describe_person(user)}).status_code == 404
    assert other_tenant_admin.get(f"/api/erasures/{start_erasure(tenant_admin, user)}").status_code == 404


def test_hold_rejects_unknown_target(tenant_admin):
    people = [{"person": {"subject": "nobody"}}, {"person": {"domain": "crm", "subject": "42"}}]
    for target in (*people, {"kbCode": "none"}, {"conversationId": "none"}):
        assert tenant_admin.post("/api/holds", json=target).status_code == 404
    assert tenant_admin.post("/api/holds", json={}).status_code == 422
    assert get_success_json(tenant_admin.get("/api/holds"))["items"] == []


def test_hold_retains_deleted_and_overwritten_memories(stack, tenant_admin, user):
    texts = ["Note deleted", "Note edited", "Note erased", "Note expired", "Note replaced"]
    deleted, edited, _, expired, _ = (save_memory(user, text, semanticKey=text) for text in texts)
    hold_id = create_hold(tenant_admin, person={"subject": user.username})
    assert all(stack.run_sql(service, "SELECT 1 FROM hold WHERE id = %s", [hold_id]) for service in SERVICES)
    delete_memory(user, deleted)
    get_success_json(edit_memory(user, edited, content="Note one"))
    save_memory(user, "Note two", semanticKey="Note replaced")
    stack.run_sql("control", "UPDATE memory SET expires_at = now() WHERE id = %s", [expired["id"]])
    save_memory(user, "Note three", semanticKey="Note expired")
    assert sorted(recall_contents(user, "note")) == ["Note erased", "Note one", "Note three", "Note two"]
    get_success_json(user.post(f"{get_memories_path(user)}/erase-all", json=ERASE_ALL))
    assert (
        list_contents(user)
        == recall_contents(user, "note")
        == get_success_json(user.get(f"{get_memories_path(user)}/export"))["items"]
        == []
    )
    assert list_stored_contents(stack, tenant_admin) == sorted([*texts, "Note one", "Note two", "Note three"])
    release_hold(tenant_admin, hold_id)
    wait_until(lambda: not list_stored_contents(stack, tenant_admin))


def test_retention_policy_enforces_minimum_and_maximum_unless_held(stack, tenant_admin, user):
    young, middle, old = (save_memory(user, text) for text in ("Young", "Middle", "Old"))
    backdate_memory(stack, middle, 20), backdate_memory(stack, old, 40)
    hold_id = create_hold(tenant_admin, person=describe_person(user))
    set_retention(tenant_admin, person=describe_person(user), minSeconds=10 * 86400, maxSeconds=30 * 86400)
    pending_sweeps_sql = (
        "SELECT 1 FROM job WHERE kind = 'retention.sweep-now' AND run_at < now() + interval '15 s'"
    )
    wait_until(lambda: not stack.run_sql("control", pending_sweeps_sql))
    assert len(list_contents(user)) == 3
    release_hold(tenant_admin, hold_id)
    wait_until(lambda: list_stored_contents(stack, tenant_admin) == ["Middle", "Young"])
    delete_memory(user, young), delete_memory(user, middle)
    assert (list_contents(user), list_stored_contents(stack, tenant_admin)) == ([], ["Young"])


def test_erasure_resumes_when_minimum_retention_ends(stack, tenant_admin, user):
    memory = save_memory(user, "Kept for a while")
    policy_id = set_retention(tenant_admin, person=describe_person(user), minSeconds=86400)
    # A short minimum elsewhere in the tenant shortens the erasure's retry interval.
    set_retention(tenant_admin, person=describe_person(tenant_admin), minSeconds=1)
    erasure_id = start_erasure(tenant_admin, user)
    assert wait_for_receipt(tenant_admin, erasure_id, "HELD")["lines"]["memories"]["held"] == 1
    backdate_memory(stack, memory, 2)
    assert wait_for_receipt(tenant_admin, erasure_id)["lines"]["memories"]["removed"] == 1
    assert tenant_admin.delete(f"/api/holds/{policy_id}").status_code == 404


def test_hold_racing_erasure_succeeds_or_reports_too_late(stack, tenant_admin):
    def run_after_delay(delay, action):
        time.sleep(delay)
        return action()

    for hold_delay in (-0.05, 0, 0.02, 0.05, 0.1, 0.2, 0.4):
        user = create_user(tenant_admin)
        save_memory(user, user.id)
        post_hold = partial(tenant_admin.post, "/api/holds", json={"person": describe_person(user)})
        erase_user = partial(start_erasure, tenant_admin, user)
        hold_response, erasure_id = run_concurrently(
            partial(run_after_delay, max(hold_delay, 0), post_hold),
            partial(run_after_delay, max(-hold_delay, 0), erase_user),
        )
        if not hold_response.is_success:
            assert get_status_and_code(hold_response) == (409, "HOLD_TOO_LATE")
        wait_for_receipt(tenant_admin, erasure_id, "HELD" if hold_response.is_success else "COMPLETED")
        assert (user.id in list_stored_contents(stack, tenant_admin)) == hold_response.is_success


def test_hold_after_erasure_requires_accept_erased(tenant_admin, user):
    wait_for_receipt(tenant_admin, erasure_id := start_erasure(tenant_admin, user))
    response = tenant_admin.post("/api/holds", json={"person": describe_person(user)})
    assert (*get_status_and_code(response), response.json()["erasureId"]) == (
        409,
        "HOLD_TOO_LATE",
        erasure_id,
    )
    create_hold(tenant_admin, person=describe_person(user), acceptErased=True)


def test_hold_is_acknowledged_only_after_every_service_stores_it(stack, tenant_admin, user):
    save_memory(user, "Wanted as evidence")
    with stack.kill_temporarily("runtime"):
        attempts = [tenant_admin.post("/api/holds", json={"person": describe_person(user)}) for _ in range(2)]
        assert [attempt.status_code for attempt in attempts] == [503, 503]
        assert [hold["state"] for hold in get_success_json(tenant_admin.get("/api/holds"))["items"]] == [
            "PLACING"
        ]
        erasure_id = start_erasure(tenant_admin, user)
    wait_for_receipt(tenant_admin, erasure_id, "HELD")
    assert [hold["state"] for hold in get_success_json(tenant_admin.get("/api/holds"))["items"]] == ["ACTIVE"]
    second_hold_id = create_hold(tenant_admin, person=describe_person(user), reason="Another matter")
    release_hold(tenant_admin, attempts[0].json()["holdId"])
    assert list_stored_contents(stack, tenant_admin) == ["Wanted as evidence"]
    release_hold(tenant_admin, second_hold_id)
    assert wait_for_receipt(tenant_admin, erasure_id)["lines"]["memories"]["removed"] == 1


def test_user_mapping_exposes_business_identity_to_runtime(stack, tenant_admin, user):
    customer = create_embed_user(tenant_admin)
    mapping = get_success_json(post_user_mapping(tenant_admin, user, customer))
    assert get_status_and_code(post_user_mapping(tenant_admin, tenant_admin, customer)) == (
        409,
        "IDENTITY_ALREADY_MAPPED",
    )
    fetch_mapped_identities = partial(send_signed_request, stack, "runtime", MAPPED_IDENTITIES, Nothing())
    assert fetch_mapped_identities(build_caller(tenant_admin, user)).model_dump() == {
        "items": [describe_person(customer)]
    }
    assert (
        fetch_mapped_identities(
            build_caller(tenant_admin, create_embed_user(tenant_admin, subject=user.id))
        ).items
        == []
    )
    get_success_json(tenant_admin.delete(f"/api/user-mappings/{mapping['id']}"))
    assert (
        fetch_mapped_identities(build_caller(tenant_admin, user)).items
        == get_success_json(tenant_admin.get("/api/user-mappings"))["items"]
        == []
    )


def test_maximum_retention_ignores_deleted_user_mapping(stack, tenant_admin, user):
    customer, correct_user = create_embed_user(tenant_admin), create_user(tenant_admin)
    wrong_mapping = get_success_json(post_user_mapping(tenant_admin, user, customer))
    policy_id = set_retention(tenant_admin, person=describe_person(user), maxSeconds=86_400)
    get_success_json(tenant_admin.delete(f"/api/user-mappings/{wrong_mapping['id']}"))
    get_success_json(post_user_mapping(tenant_admin, correct_user, customer))
    for client in (user, customer, correct_user):
        save_memory(client, "Old")
    backdate_sql = "UPDATE memory SET updated_at = now() - interval '2 days' WHERE tenant_id = %s"
    stack.run_sql("control", backdate_sql, [tenant_admin.tenant_id])
    stack.run_sql("control", "UPDATE job SET run_at = now() WHERE kind = 'retention.sweep' AND NOT leased")
    wait_until(lambda: not list_contents(user))
    assert list_contents(customer) == list_contents(correct_user) == ["Old"]
    policy_targets_sql = "SELECT target FROM hold WHERE id = %s AND max_seconds IS NOT NULL"
    wait_until(
        lambda: all(len(stack.run_sql(service, policy_targets_sql, [policy_id])) == 1 for service in SERVICES)
    )


def test_holds_and_erasures_cover_mapped_identities(stack, tenant_admin, user):
    first, second, same_subject_user = (
        create_embed_user(tenant_admin, subject="customer:42") for _ in range(3)
    )
    for client, text in (
        (user, "Platform"),
        (first, "First"),
        (second, "Second"),
        (same_subject_user, "Namesake"),
    ):
        save_memory(client, text)
    get_success_json(post_user_mapping(tenant_admin, user, first))
    hold_id = create_hold(tenant_admin, person=describe_person(user))
    get_success_json(post_user_mapping(tenant_admin, user, second))
    receipt = wait_for_receipt(tenant_admin, erasure_id := start_erasure(tenant_admin, first), "HELD")
    assert receipt["identities"] == [describe_person(first), describe_person(user), describe_person(second)]
    assert (receipt["lines"]["memories"]["held"], list_contents(second)) == (3, [])
    assert "legal hold" in receipt["lines"]["memories"]["reason"]
    save_memory(user, "Written afterwards")
    release_hold(tenant_admin, hold_id)
    assert wait_for_receipt(tenant_admin, erasure_id)["lines"]["user mappings"]["removed"] == 2
    assert list_stored_contents(stack, tenant_admin) == ["Namesake", "Written afterwards"]
    assert recall_contents(user, "written afterwards") == ["Written afterwards"]
