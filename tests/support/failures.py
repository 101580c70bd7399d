"""Causes the kinds of failed work that the health report lists."""

from tests.support.api import KB_PATH, get_success_json, upload_and_wait


def cause_failures(stack, owner, provider, code):
    """Fail a file and a connector in the base `code`, a catalog sync and a memory delivery. Return the file."""
    file = upload_and_wait(owner, code, "broken.pdf", b"%PDF-1.7 broken", expect="FAILED")
    directory = stack.source_directory / code
    directory.mkdir(parents=True)
    connector = {
        "name": "Share",
        "type": "directory",
        "config": {"path": str(directory)},
        "intervalSeconds": None,
    }
    connector_id = get_success_json(owner.post(f"{KB_PATH}/{code}/connectors", json=connector))["id"]
    directory.rmdir()
    get_success_json(owner.post(f"{KB_PATH}/{code}/connectors/{connector_id}/runs"))
    source = {"kind": "models.dev", "url": f"{provider.url}/absent.json"}
    source_id = get_success_json(owner.post("/api/models/catalog-sources", json=source))["id"]
    get_success_json(owner.post(f"/api/models/catalog-sources/{source_id}/sync"))
    stack.run_sql(
        "control",
        "INSERT INTO memory_event (memory_id, id, tenant_id, owner, last_error) "
        "VALUES (%(id)s, %(id)s, %(id)s, '', 'x')",
        {"id": owner.tenant_id},
    )
    return file


def clear_memory_failure(stack, owner):
    stack.run_sql("control", "DELETE FROM memory_event WHERE id = %s", [owner.tenant_id])
