"""Creates tenants, users and embed users as HTTP clients with identity attributes."""

import ssl
import time

import httpx
import jwt

from tests.support.api import KB_PATH, generate_name, get_success_json

# Loading the certificate store for each client would take longer than the requests it makes.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def create_client(url, token=None, **attributes):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    client = httpx.Client(
        base_url=url, headers=headers, timeout=120, trust_env=False, verify=_NO_CERTIFICATES
    )
    vars(client).update(attributes, token=token)
    return client


def create_tenant(admin):
    """Create a tenant and return its admin's client, with `tenant_id`, `tenant_code`, `id` and `domain`."""
    tenant = get_success_json(
        admin.post("/api/tenants", json={"code": generate_name("tenant"), "name": "Tenant"})
    )
    attributes = {"tenant_id": tenant["id"], "tenant_code": tenant["code"], "id": tenant["adminUserId"]}
    return create_client(admin.base_url, tenant["apiKey"], domain="platform", **attributes)


def create_workspace(admin):
    """Create a workspace and return its scope, `{"workspaceId": ...}`."""
    return {
        "workspaceId": get_success_json(
            admin.post("/api/workspaces", json={"name": generate_name("workspace")})
        )["id"]
    }


def create_project(admin, workspace=None):
    """Create a project and return its scope, `{"workspaceId": ..., "projectId": ...}`."""
    workspace = workspace or create_workspace(admin)
    project = get_success_json(
        admin.post("/api/projects", json={"name": generate_name("project"), **workspace})
    )
    return {**workspace, "projectId": project["id"]}


def create_group(admin, *members, **fields):
    group = get_success_json(admin.post("/api/groups", json={"name": generate_name("group"), **fields}))["id"]
    for member in members:
        get_success_json(admin.put(f"/api/groups/{group}/members/{member.id}"))
    return group


def create_api_key(client, **fields):
    """Create an API key and return its client, with `key_id`."""
    key = get_success_json(client.post("/api/keys", json={"name": "Test key", **fields}))
    return create_client(
        client.base_url, key["apiKey"], key_id=key["id"], id=key["userId"], domain="platform"
    )


def create_user(admin, role="VIEWER", scope=None, **fields):
    """Create a user with `role` (or None) on `scope` (default: the tenant) and return its client."""
    user = get_success_json(admin.post("/api/users", json={"username": generate_name("user"), **fields}))
    client = create_api_key(admin, userId=user["id"])
    client.username = user["username"]
    if role:
        client.role_id = get_success_json(
            admin.post("/api/roles", json={"userId": user["id"], "role": role, **(scope or {})})
        )["id"]
    return client


def create_embed_app(admin, **fields):
    """Create an application. It has no rate limit unless `fields` sets one, since tests poll."""
    body = {"name": generate_name("app"), "requestsPerMinute": None, **fields}
    return get_success_json(admin.post("/api/embed-apps", json=body))


def create_embed_token(app, subject, **claims):
    claims = {"iss": app["id"], "aud": "citewell", "sub": subject, "exp": int(time.time()) + 3600, **claims}
    non_null_claims = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(non_null_claims, jwt.Key.load(app["secret"], "HS256"), "HS256")


def create_embed_user(admin, app=None, subject=None, groups=None):
    """Return a client for a user of `app` (default: a new app), with `id` (the subject), `domain` and `app`."""
    app, subject = app or create_embed_app(admin), subject or generate_name("customer")
    token = create_embed_token(app, subject, groups=groups)
    return create_client(admin.base_url, token, id=subject, domain=app["id"], app=app)


def create_grant(admin, code, grantee, **target):
    """Grant `fileId=` or `folder=` to `grantee`, a client from this module, and return the grant's id."""
    return get_success_json(
        admin.post(
            f"{KB_PATH}/{code}/grants", json={"domain": grantee.domain, "subject": grantee.id, **target}
        )
    )["id"]
