"""Tests of the `citewell models` command."""

import json

import pytest

from citewell_cli.main import main
from tests.gateway.support import post_chat
from tests.support.api import get_success_json
from tests.support.identities import create_tenant
from tests.support.provider import Fault


@pytest.fixture
def tenant(stack, admin, provider, monkeypatch):
    tenant = create_tenant(admin)
    monkeypatch.setenv("CITEWELL_URL", stack.url)
    monkeypatch.setenv("CITEWELL_API_KEY", tenant.token)
    monkeypatch.setenv("KEY", provider.api_key)
    return tenant


@pytest.fixture
def models_command(tenant, capsys):
    def run_command(*arguments, expected_status=0):
        assert main(["models", *arguments]) == expected_status
        output = capsys.readouterr()
        return output.err if expected_status else output.out

    return run_command


def test_models_command_adds_lists_syncs_and_removes_instance(tenant, models_command, provider):
    options = ["--base-url", f"{provider.url}/v1", "--key-env", "KEY"]
    instance_id = models_command("add", "vllm", "qwen", *options).strip()
    get_success_json(post_chat(tenant, instance_id))
    assert provider.calls[-1].headers["authorization"] == f"Bearer {provider.api_key}"
    assert "PASSED" in next(line for line in models_command().splitlines() if instance_id in line)
    assert instance_id in models_command("usage")
    assert "READY" in models_command("local")
    assert "azure" in models_command("providers")

    provider.pages["/v1/models"] = {"data": [{"id": "qwen-large"}]}
    [account] = json.loads(models_command("accounts", "--json"))["items"]
    assert "1 models published" in models_command("sync", account["id"])
    assert "qwen-large" in models_command("templates", "qwen")

    models_command("disable", instance_id)
    assert "disabled" in models_command("probe", instance_id, expected_status=1)
    models_command("remove", instance_id)
    assert instance_id not in models_command("list")


def test_models_add_deletes_account_when_probe_fails(models_command, provider):
    provider.fault = lambda request: Fault(401)
    options = ["--base-url", provider.url, "--key-env", "KEY"]
    assert "refused the key" in models_command("add", "openai", "m", *options, expected_status=1)
    assert json.loads(models_command("accounts", "--json"))["items"] == []
