"""Syncing references into a business index through the SDK."""

import random

import httpx
import pytest

from citewell.bizindex import AsyncBizIndex, BizIndex, ItemStatus, Reference, Removal
from citewell_contracts.business import SYNC_AUDIENCE, sign_body
from citewell_contracts.problems import Unauthenticated
from tests.support.api import get_success_json
from tests.support.identities import create_project, create_tenant, create_user

INDEXES_PATH = "/api/business-indexes"


def build_reference(number, version=1, resource_type="order"):
    text = f"Order {number}, edition {version}"
    return Reference(
        resource_type=resource_type,
        resource_id=f"n/{number}",
        version=version,
        resolver_key="r",
        index_text=text,
    )


def build_removal(number, version):
    return Removal(resource_type="order", resource_id=f"n/{number}", version=version)


class BusinessIndexClient:
    def __init__(self, stack, admin, **fields):
        self.stack, self.admin = stack, admin
        self.id = get_success_json(admin.post(INDEXES_PATH, json={"name": "Orders", **fields}))["id"]
        self.key = self.create_sync_key("shop")
        self.sync = BizIndex(stack.url, self.key["id"], self.key["secret"])

    def create_sync_key(self, source_system):
        return get_success_json(
            self.admin.post(f"{INDEXES_PATH}/{self.id}/sync-keys", json={"sourceSystem": source_system})
        )

    def list_segment_texts(self):
        rows = self.stack.run_sql("knowledge", "SELECT text FROM passage WHERE corpus_id = %s", [self.id])
        return sorted(row["text"] for row in rows)


@pytest.fixture
def index(stack, admin):
    return BusinessIndexClient(stack, admin)


def test_full_sync_sends_only_changes(index, admin):
    assert index.sync.full_sync(map(build_reference, range(4))).counts == {ItemStatus.CREATED: 4}
    report = index.sync.full_sync(
        [build_reference(0), build_reference(1, 2), build_reference(2), build_reference(9)]
    )
    statuses = {item.resource_id: status for item, status in report.items}
    assert (statuses, report.skipped) == ({"n/1": "UPDATED", "n/9": "CREATED", "n/3": "REMOVED"}, 2)
    assert (
        get_success_json(admin.get(f"{INDEXES_PATH}/{index.id}"))["references"]
        == len(index.list_segment_texts())
        == 4
    )
    # A reference that a full sync omitted can be restored at the same version.
    assert index.sync.upsert([build_reference(3)]).counts == {ItemStatus.CREATED: 1}


def test_interrupted_full_sync_removes_nothing(index):
    def iter_then_fail():
        yield build_reference(0)
        raise OSError("the order database went away")

    index.sync.full_sync(map(build_reference, range(3)))
    with pytest.raises(OSError):
        index.sync.full_sync(iter_then_fail())
    assert len(index.list_segment_texts()) == 3


def test_full_sync_preserves_other_systems_types_and_newer_versions(index, stack):
    def update_during_iteration():
        index.sync.upsert([build_reference(1, 2)])
        yield from ()

    warehouse_key = index.create_sync_key("warehouse")
    BizIndex(stack.url, warehouse_key["id"], warehouse_key["secret"]).upsert([build_reference(7)])
    index.sync.upsert([build_reference(0), build_reference(1), build_reference(2, resource_type="invoice")])
    index.sync.full_sync(update_during_iteration(), "order")
    assert index.list_segment_texts() == ["Order 1, edition 2", "Order 2, edition 1", "Order 7, edition 1"]


@pytest.mark.parametrize("seed", range(2))
async def test_out_of_order_batches_converge(index, stack, seed):
    events = [build_reference(number, version) for number in range(3) for version in (1, 2, 3)]
    events += [build_removal(0, 3), build_removal(1, 2), build_removal(2, 4)]
    random.Random(seed).shuffle(events)
    async with AsyncBizIndex(stack.url, index.key["id"], index.key["secret"]) as sync:
        for start in range(0, len(events), 3):
            await sync.upsert(events[start : start + 3])
        assert (await sync.upsert([build_reference(2, 3)])).counts == {ItemStatus.STALE: 1}
    assert index.list_segment_texts() == ["Order 1, edition 3"]


def test_sync_rejects_replayed_mismatched_or_revoked_signature(index, stack, admin):
    def post_batch(token, body=b"{}"):
        headers = {"authorization": f"Bearer {token}"}
        return httpx.post(stack.url + path, content=body, headers=headers, trust_env=False).status_code

    def sign_request(**claims):
        return sign_body(
            index.key["secret"], SYNC_AUDIENCE, b"{}", {"iss": index.key["id"], "path": path} | claims
        )

    path = "/api/bizindex/batch"
    token = sign_request()
    assert [post_batch(token), post_batch(token)] == [200, 401]
    assert (
        post_batch(sign_request(), b'{"removals":[]}')
        == post_batch(sign_request(path="/other"))
        == post_batch(stack.api_key)
        == 401
    )
    get_success_json(admin.delete(f"{INDEXES_PATH}/{index.id}/sync-keys/{index.key['id']}"))
    with pytest.raises(Unauthenticated):
        index.sync.upsert([build_reference(1)])


def test_unknown_signature_is_rejected_before_body_is_parsed(index, stack):
    token = sign_body("another secret " * 3, SYNC_AUDIENCE, b"{", {"iss": index.key["id"]})
    headers = {"authorization": f"Bearer {token}"}
    response = httpx.post(f"{stack.url}/api/bizindex/batch", content=b"{", headers=headers, trust_env=False)
    assert response.status_code == 401


def test_disabled_tenant_cannot_sync(stack, admin):
    owner = create_tenant(admin)
    index = BusinessIndexClient(stack, owner)
    index.sync.upsert([build_reference(1)])
    get_success_json(admin.patch(f"/api/tenants/{owner.tenant_id}", json={"disabled": True}))
    with pytest.raises(Unauthenticated):
        index.sync.full_sync([])
    assert len(index.list_segment_texts()) == 1


def test_index_is_hidden_from_other_projects_and_deletion_removes_segments(stack, admin):
    index = BusinessIndexClient(stack, admin, **create_project(admin))
    index.sync.upsert([build_reference(1)])
    other_project_admin = create_user(admin, "ADMIN", create_project(admin))
    assert (
        other_project_admin.post(
            f"{INDEXES_PATH}/{index.id}/sync-keys", json={"sourceSystem": "shop"}
        ).status_code
        == 404
    )
    assert (
        other_project_admin.post(f"{INDEXES_PATH}/{index.id}/search", json={"query": "order"}).status_code
        == 404
    )
    get_success_json(admin.delete(f"{INDEXES_PATH}/{index.id}"))
    assert index.list_segment_texts() == []
