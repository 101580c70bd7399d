"""The aggregated status and job list of all services."""

from citewell_contracts.wire import generate_id
from tests.support.api import get_success_json
from tests.support.identities import create_tenant

SERVICES = ("control", "knowledge", "gateway", "runtime")


def insert_dead_job(stack, service, tenant_id):
    statement = """
        INSERT INTO job (id, kind, queue, tenant_id, payload, request_id, run_at, dead, last_error)
        VALUES (%s, 'unserved', 'upkeep', %s, '{}', '-', now(), true, 'UNAVAILABLE: down') RETURNING id
    """
    return stack.run_sql(service, statement, [generate_id(), tenant_id])[0]["id"]


def test_list_jobs_paginates_across_services_within_tenant(stack, admin, owner):
    expected_jobs = [(service, insert_dead_job(stack, service, owner.tenant_id)) for service in SERVICES * 2]
    listed_jobs, page = [], {"nextCursor": ""}
    while page["nextCursor"] is not None:
        page = get_success_json(
            owner.get("/api/jobs", params={"limit": 3, "state": "DEAD", "cursor": page["nextCursor"]})
        )
        listed_jobs += [(job["service"], job["id"]) for job in page["items"]]
    assert listed_jobs == expected_jobs

    other_tenant_admin, retry_path = create_tenant(admin), "/api/jobs/{}/{}/retry".format(*expected_jobs[1])
    assert get_success_json(other_tenant_admin.get("/api/jobs"))["items"] == []
    assert [client.post(retry_path).status_code for client in (other_tenant_admin, owner)] == [404, 204]
    assert get_success_json(owner.get("/api/status"))["services"][1]["jobs"] == {"DEAD": 1, "RETRYING": 1}
    stack.run_sql("knowledge", "DELETE FROM job WHERE kind = 'unserved'")


def test_status_reports_unreachable_services_and_stalled_worker(stack_factory):
    control_stack = stack_factory(services=("control",), workers=())
    admin = control_stack.create_client()
    assert get_success_json(admin.get("/api/status"))["services"][0]["checks"] == {
        "database": "OK",
        "redis": "OK",
        "disk": "OK",
        "worker": "OK",
    }

    insert_dead_job(control_stack, "control", "")
    control_stack.run_sql("control", "UPDATE job SET dead = false, run_at = now() - interval '1 hour'")
    status = get_success_json(admin.get("/api/status"))
    assert [service["state"] for service in status["services"]] == ["DEGRADED", "DOWN", "DOWN", "DOWN"]
    assert (status["healthy"], status["services"][0]["checks"]["worker"]) == (False, "DOWN")
    assert get_success_json(admin.get("/api/jobs"))["unreachable"] == list(SERVICES[1:])
