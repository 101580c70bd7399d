"""Helpers that call the public API for knowledge bases, files and search."""

import secrets

from tests.support.waiting import wait_until

KB_PATH = "/ai/knowledge/kb"


def generate_name(prefix="t"):
    return f"{prefix}-{secrets.token_hex(5)}"


def get_success_json(response):
    """Assert that `response` has a 2xx status and return its JSON body, or None if it is empty."""
    assert response.is_success, f"{response.request.url.path}: {response.status_code} {response.text}"
    return response.json() if response.content else None


def get_status_and_code(response):
    return response.status_code, response.json()["code"]


def create_base(client, **settings):
    """Create a knowledge base, apply `settings` (camelCase keys) and return its code."""
    code = generate_name("kb")
    get_success_json(client.post(KB_PATH, json={"code": code, "name": code}))
    if settings:
        change_settings(client, code, **settings)
    return code


def change_settings(client, code, **changes):
    revision = get_success_json(client.get(f"{KB_PATH}/{code}/settings-context"))["revision"]
    return get_success_json(
        client.put(
            f"{KB_PATH}/{code}/settings-if-unchanged", json={"baseRevision": revision, "changes": changes}
        )
    )


def upload_file(client, code, name, content, **fields):
    content = content.encode() if isinstance(content, str) else content
    return get_success_json(
        client.post(f"{KB_PATH}/{code}/files", files={"file": (name, content)}, data=fields)
    )


def wait_for_file(client, code, file_id, *, expect="READY"):
    def get_processed_file():
        file = get_success_json(client.get(f"{KB_PATH}/{code}/files/{file_id}"))
        assert file["status"] in ("READY", "FAILED"), file
        return file

    file = wait_until(get_processed_file, timeout=240, interval=0.2)
    assert file["status"] == expect, file
    return file


def upload_and_wait(client, code, name, content, *, expect="READY", **fields):
    return wait_for_file(
        client, code, upload_file(client, code, name, content, **fields)["id"], expect=expect
    )


def search_base(client, code, query, **options):
    return get_success_json(
        client.post("/ai/knowledge/search", json={"bases": [code], "query": query, **options})
    )
