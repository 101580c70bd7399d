"""Testing an index as a customer, and changing a resolver's scope and secret."""

from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_project, create_user

QUERY = "order SO-1187 oak desks"


def send_test(client, shop, subject, query=QUERY, **customer):
    customer = {"domain": shop.registration.app.id, "subject": subject, **customer}
    path = f"/api/business-indexes/{shop.registration.index_id}/test"
    return client.post(path, json={"query": query, "customer": customer, "minRelevance": 0.6})


def get_cause(client, shop, subject, query=QUERY):
    return get_success_json(send_test(client, shop, subject, query))["cause"]


def test_index_test_shows_customers_records_or_the_cause_of_none(admin, shop):
    result = get_success_json(send_test(admin, shop, "customer-1"))
    assert ([record["resourceId"] for record in result["items"]], result["cause"]) == (["SO-1187"], None)
    assert get_cause(admin, shop, "customer-9") == "NOT_IN_AUDIENCE"
    assert get_cause(admin, shop, "customer-1", "volcanic eruptions") == "NO_MATCH"
    shop.orders.delete_order("SO-1187")
    assert get_cause(admin, shop, "customer-1") == "RESOLVER_DENIED"
    events = get_success_json(admin.get("/api/audit", params={"person": "customer-9"}))["items"]
    assert events[0]["action"] == "business-index.test"

    empty_index = get_success_json(admin.post("/api/business-indexes", json={"name": "Empty"}))
    response = admin.post(f"/api/business-indexes/{empty_index['id']}/test", json={"query": QUERY})
    assert get_success_json(response)["cause"] == "INDEX_EMPTY"


def test_customer_requires_identity_right_and_an_application_domain(admin, shop):
    assert get_status_and_code(send_test(create_user(admin, "ADMIN"), shop, "customer-1")) == (
        403,
        "FORBIDDEN",
    )
    assert send_test(admin, shop, "anyone", domain="platform").status_code == 422


def test_resolver_moves_between_scopes_and_gets_a_new_secret(admin, shop):
    resolver = shop.registration.resolver
    path, other_project = f"/api/resolvers/{resolver.id}", create_project(admin)
    get_success_json(admin.post(f"{path}/move", json=other_project))
    assert get_cause(admin, shop, "customer-1") == "RESOLVER_MISSING"
    project_admin = create_user(admin, "ADMIN", other_project, rights=["MODEL_MANAGE"])
    assert project_admin.post(f"{path}/move", json={}).status_code == 403
    get_success_json(admin.post(f"{path}/move", json={"projectId": resolver.ownership.project_id}))
    assert get_cause(admin, shop, "customer-1") is None

    get_success_json(
        admin.post("/api/resolvers", json={"key": resolver.key, "url": resolver.url, **other_project})
    )
    assert get_status_and_code(admin.post(f"{path}/move", json=other_project)) == (409, "DUPLICATE_CODE")

    assert get_success_json(admin.post(f"{path}/secret"))["secret"] != resolver.secret
    result = get_success_json(send_test(admin, shop, "customer-1"))
    assert result["cause"] == "RESOLVER_FAILED" and "401" in result["resolverError"]
