"""A tenant cannot lose its administrators' last credential, and an operator can issue a new one."""

from tests.support.api import get_status_and_code, get_success_json
from tests.support.commands import CliRunner
from tests.support.identities import create_api_key, create_client, create_user


def get_first_key_path(owner):
    return f"/api/keys/{get_success_json(owner.get('/api/me'))['credential']['id']}"


def test_revoke_key_rejects_last_administrator_credential(owner):
    first_key_path = get_first_key_path(owner)
    create_api_key(owner, roles=[{"role": "VIEWER"}])
    create_api_key(owner, roles=[{"role": "ADMIN"}])
    create_user(owner, "EDITOR")
    assert owner.delete(first_key_path).status_code == 409

    create_api_key(owner)
    assert get_status_and_code(owner.delete(first_key_path, params={"madeKeys": "REVOKE"})) == (
        409,
        "LAST_HOLDER",
    )
    assert owner.delete(first_key_path).status_code == 204


def test_revoke_key_accepts_last_key_of_administrator_with_password(owner):
    get_success_json(owner.patch(f"/api/users/{owner.id}", json={"password": "correct horse battery staple"}))
    assert owner.delete(get_first_key_path(owner)).status_code == 204


def test_keys_recover_issues_audited_administrator_key(stack, owner):
    citewell = CliRunner(stack.home)
    api_key = citewell("keys", "recover", "--tenant", owner.tenant_code).out.split()[-1]
    client = create_client(stack.url, api_key)
    assert get_success_json(client.get("/api/me"))["principal"]["subject"] == owner.id
    assert get_success_json(client.get("/api/audit"))["items"][0]["action"] == "key.recover"
    assert "no-such-tenant" in citewell("keys", "recover", "--tenant", "no-such-tenant", status=1).err
