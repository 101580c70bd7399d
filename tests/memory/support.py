from citewell_contracts.access import Caller, Credential, Principal
from tests.support.api import get_success_json
from tests.support.waiting import wait_until

ERASE_ALL = {"confirmation": "ERASE_ALL_PERSONAL_MEMORIES"}


def get_memories_path(client):
    return "/api/me/memories" if client.domain == "platform" else "/api/embed/memories"


def save_memory(client, content, **fields):
    return get_success_json(client.post(get_memories_path(client), json={"content": content, **fields}))


def list_contents(client, **filters):
    return [
        item["content"]
        for item in get_success_json(
            client.get(get_memories_path(client), params={"limit": 1000, **filters})
        )["items"]
    ]


def recall_contents(client, query, **options):
    reply = get_success_json(
        client.post(f"{get_memories_path(client)}/recall", json={"query": query, **options})
    )
    return [item["content"] for item in reply["items"]]


def edit_memory(client, memory, **fields):
    return client.put(
        f"{get_memories_path(client)}/{memory['id']}", json={"baseRevision": memory["revision"], **fields}
    )


def delete_memory(client, memory):
    get_success_json(client.delete(f"{get_memories_path(client)}/{memory['id']}"))


def wait_for_outbox(tenant_admin):
    idle_status = {"undelivered": 0, "rebuilding": False, "dead": []}
    wait_until(lambda: get_success_json(tenant_admin.get("/api/memory-outbox")) == idle_status)


def build_caller(tenant_admin, client):
    principal = Principal(tenant=tenant_admin.tenant_id, domain=client.domain, subject=client.id)
    return Caller(principal=principal, credential=Credential(kind="API_KEY", id="test"))
