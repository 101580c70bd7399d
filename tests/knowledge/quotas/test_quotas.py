"""Tests of the storage quota of a tenant."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import KB_PATH, create_base, get_status_and_code, get_success_json, upload_file
from tests.support.documents import build_archive
from tests.support.identities import create_tenant
from tests.support.waiting import wait_until

QUOTA_EXCEEDED = (413, "STORAGE_QUOTA_EXCEEDED")


@pytest.fixture
def quota_path(admin, owner):
    path = f"/api/tenants/{owner.tenant_id}/storage-quota"
    assert get_success_json(admin.put(path, json={"maxBytes": 100})) == {"maxBytes": 100, "usedBytes": 0}
    return path


def post_file(client, code, name, size):
    return client.post(f"{KB_PATH}/{code}/files", files={"file": (name, b"a" * size)})


def test_quota_covers_all_bases_of_one_tenant_until_files_are_purged(admin, owner, quota_path):
    code, second_code, other_tenant = create_base(owner), create_base(owner), create_tenant(admin)
    file_path = f"{KB_PATH}/{code}/files/{get_success_json(post_file(owner, code, 'a.txt', 60))['id']}"
    response = post_file(owner, second_code, "b.txt", 41)
    assert get_status_and_code(response) == QUOTA_EXCEEDED
    assert "60 of 100 bytes" in response.json()["detail"]
    assert get_success_json(owner.get(f"{KB_PATH}/{second_code}/files"))["items"] == []
    get_success_json(post_file(owner, second_code, "b.txt", 40))
    get_success_json(post_file(owner, code, "a.txt", 60))  # It is unchanged, and stores nothing.
    upload_file(other_tenant, create_base(other_tenant), "c.txt", "a" * 200)

    get_success_json(owner.delete(file_path))
    assert get_status_and_code(post_file(owner, code, "c.txt", 1)) == QUOTA_EXCEEDED
    get_success_json(owner.post(f"{file_path}/purge"))
    wait_until(lambda: get_success_json(admin.get(quota_path))["usedBytes"] == 40)
    get_success_json(post_file(owner, code, "c.txt", 60))

    get_success_json(admin.put(quota_path, json={"maxBytes": None}))
    get_success_json(post_file(owner, code, "d.txt", 500))


def test_concurrent_uploads_do_not_exceed_quota(admin, owner, quota_path):
    code = create_base(owner)
    with ThreadPoolExecutor(8) as executor:
        responses = list(executor.map(lambda number: post_file(owner, code, f"{number}.txt", 30), range(8)))
    assert sum(response.is_success for response in responses) == 3
    assert get_success_json(admin.get(quota_path))["usedBytes"] == 90


def test_resumable_upload_is_refused_early_and_counted_once(admin, owner, quota_path):
    uploads_path, content = f"{KB_PATH}/{create_base(owner)}/uploads", b"a" * 70
    body = {"name": "a.txt", "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    assert get_status_and_code(owner.post(uploads_path, json=body | {"size": 101})) == QUOTA_EXCEEDED
    first_path, second_path = (
        f"{uploads_path}/{get_success_json(owner.post(uploads_path, json=body | {'name': name}))['id']}"
        for name in ("a.txt", "b.txt")
    )
    get_success_json(owner.put(f"{first_path}/parts/1", content=content))
    assert get_status_and_code(owner.put(f"{second_path}/parts/1", content=content)) == QUOTA_EXCEEDED
    get_success_json(owner.post(f"{first_path}/complete", json={}))
    assert get_success_json(admin.get(quota_path))["usedBytes"] == 70


def test_quota_of_unknown_tenant_is_not_found(admin):
    assert admin.put("/api/tenants/unknown/storage-quota", json={"maxBytes": 1}).status_code == 404


def test_tenant_admin_reads_own_quota(owner, quota_path):
    get_success_json(post_file(owner, create_base(owner), "a.txt", 60))
    assert get_success_json(owner.get("/api/storage-quota")) == {"maxBytes": 100, "usedBytes": 60}


def test_uploads_over_quota_are_listed_as_refused_until_they_are_accepted(admin, owner, quota_path):
    code, content = create_base(owner), b"a" * 70
    base_path, archive = f"{KB_PATH}/{code}", build_archive({"note.txt": content})

    def begin_upload(name):
        body = {"name": name, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        return owner.post(f"{base_path}/uploads", json=body)

    def list_refusals():
        items = get_success_json(owner.get(f"{base_path}/refused-uploads"))["items"]
        return {item["name"]: item["error"]["code"] for item in items}

    upload_id = get_success_json(begin_upload("part.txt"))["id"]
    get_success_json(post_file(owner, code, "stored.txt", 60))
    batch = [("file", ("batch.txt", content)), ("file", ("empty.txt", b""))]
    for response in (
        post_file(owner, code, "form.txt", 70),
        owner.post(f"{base_path}/file-batches", files=batch),
        owner.post(f"{base_path}/texts", json={"name": "text.txt", "text": content.decode()}),
        owner.post(f"{base_path}/files", files={"file": ("archive.zip", archive)}),
        begin_upload("begin.txt"),
        owner.put(f"{base_path}/uploads/{upload_id}/parts/1", content=content),
    ):
        assert get_status_and_code(response) == QUOTA_EXCEEDED
    names = ("form.txt", "batch.txt", "text.txt", "archive.zip", "begin.txt", "part.txt")
    refusals = dict.fromkeys(names, "STORAGE_QUOTA_EXCEEDED") | {"empty.txt": "EMPTY_FILE"}
    assert list_refusals() == refusals

    get_success_json(admin.put(quota_path, json={"maxBytes": None}))
    get_success_json(post_file(owner, code, "form.txt", 70))
    get_success_json(owner.post(f"{base_path}/files", files={"file": ("archive.zip", archive)}))
    assert list_refusals().keys() == refusals.keys() - {"form.txt", "archive.zip"}
