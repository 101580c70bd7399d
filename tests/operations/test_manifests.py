"""The Compose file, the Kubernetes manifests, and key generation and rotation."""

import json
import os
import re
import shutil
import subprocess

import pytest

from citewell_cli.launcher import env_files, programs
from citewell_cli.launcher.keys import KEYS_FILE, SERVICE_PEERS, SERVICES, Keys
from tests.support.commands import CliRunner
from tests.support.deployment import (
    ROOT,
    copy_deployment_files,
    get_launch_command,
    load_compose_services,
    prepare_secrets,
)


@pytest.fixture(scope="module")
def secrets_directory(tmp_path_factory):
    return copy_deployment_files(tmp_path_factory.mktemp("checkout"))


@pytest.mark.slow
def test_compose_publishes_only_control_and_isolates_service_secrets(secrets_directory):
    services, keys = (
        load_compose_services(secrets_directory.parents[1]),
        Keys.load_file(secrets_directory / KEYS_FILE),
    )
    assert [name for name, service in services.items() if service.get("ports")] == ["control"]
    assert services["control"]["ports"][0]["host_ip"] == "127.0.0.1"

    def get_services_with_secret(secret):
        assert secret not in json.dumps(services)
        return {
            name.partition("-")[0]
            for name, service in services.items()
            if name not in ("secrets", "revocations")
            and secret in get_launch_command(secrets_directory.parents[1], service)[1].read_text()
        }

    assert get_services_with_secret(keys.passwords["postgres"]) == {"postgres"}
    assert get_services_with_secret(keys.evidence[0][0]) == {"knowledge"}
    assert get_services_with_secret(keys.api_key) == {"control"}
    for service in SERVICES:
        assert get_services_with_secret(keys.passwords[service]) == {service, "postgres"}
        assert get_services_with_secret(keys.encryption[service][0]) == {service}
        for audience in SERVICE_PEERS[service]:
            assert get_services_with_secret(keys.calls[service][audience][0]) == {service, audience}


@pytest.mark.slow
def test_compose_needs_no_prepared_files_and_builds_one_image(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    services = load_compose_services(tmp_path)
    assert [name for name, service in services.items() if "build" in service] == ["secrets"]
    declared_arguments = re.findall(r"^ARG (\w+)", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)
    compose_text = (ROOT / "docker-compose.yml").read_text()
    assert "PIP_INDEX_URL" in declared_arguments and all(name in compose_text for name in declared_arguments)
    assert services["gateway"]["extra_hosts"] == ["host.docker.internal=host-gateway"]
    assert "--username=postgres" in services["postgres"]["healthcheck"]["test"]
    assert services["s3"]["healthcheck"]["test"][1:4] == ["wget", "-Y", "off"]

    def list_dependencies(name):
        return {name}.union(*map(list_dependencies, services[name].get("depends_on", ())))

    assert all("secrets" in list_dependencies(name) for name in services)


@pytest.mark.slow
def test_launch_script_keeps_values_literal_and_exempts_s3_from_proxy(tmp_path):
    secrets_directory, value = copy_deployment_files(tmp_path), 'a\'b "$HOME" `id`;'
    env_files.write_variables(secrets_directory, "valkey", {"VALUE": value})
    prepare_secrets(tmp_path)
    command = ["sh", tmp_path / "volumes/valkey/launch", "printenv", "VALUE", "no_proxy"]
    output = subprocess.check_output(command, env={"PATH": os.defpath, "no_proxy": "intranet"}, text=True)
    assert output.splitlines() == [value, "intranet,s3,host.docker.internal"]


@pytest.mark.slow
def test_run_in_cluster_returns_changed_secrets_and_exit_status(tmp_path):
    secrets_directory, pod_directory = copy_deployment_files(tmp_path), tmp_path / "pod"
    pod_directory.mkdir()
    (pod_directory / "revocations.json").symlink_to("record")
    programs_by_name = {
        # Runs the command of `kubectl exec` locally, with `pod_directory` as the pod's secrets directory.
        "kubectl": f"""echo "$*" >>{tmp_path}/calls; [ "$3" = exec ] || exit 0; shift 6
            for word; do shift; set -- "$@" "$(echo "$word" | sed 's|/tmp/secrets|{pod_directory}|')"; done
            exec "$@" """,
        "citewell": f'echo "ARGUMENTS=$*" >>{pod_directory}/control.env; exit 3',
    }
    for name, script in programs_by_name.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    command = [tmp_path / "deploy/run-in-cluster.sh", "keys", "rotate"]
    assert subprocess.run(command, env={"PATH": f"{tmp_path}:{os.defpath}"}).returncode == 3
    assert env_files.read_variables(secrets_directory, "control")["ARGUMENTS"] == "keys rotate"
    assert (tmp_path / "calls").read_text().endswith("delete job operator\n")


@pytest.mark.slow
def test_keys_init_does_not_overwrite_existing_keys(secrets_directory):
    assert (
        "already holds keys" in CliRunner(secrets_directory)("keys", "init", secrets_directory, status=1).err
    )


@pytest.mark.slow
def test_kubernetes_manifests_build_and_references_resolve(secrets_directory):
    kubectl = programs.install_packages("kubectl", ["kubernetes-client"]) / "kubectl"
    manifest_yaml = subprocess.check_output([kubectl, "kustomize", secrets_directory.parent], text=True)
    documents = manifest_yaml.split("\n---\n")
    resource_names = {re.search(r"^  name: (\S+)", document, re.MULTILINE)[1] for document in documents}
    assert (
        set(
            re.findall(
                r"(?:(?:secretRef|configMapRef|configMap):\s+name|secretName|claimName): (\S+)", manifest_yaml
            )
        )
        <= resource_names
    )
    assert set(re.findall(r"http://([a-z-]+):8000", manifest_yaml)) == {
        f"{service}-server" for service in SERVICES
    }
    assert {"backup", "operator", "revocations"} <= resource_names
    for service in SERVICES:
        assert {f"{service}-server", f"{service}-worker"} <= resource_names
        assert len(re.findall(rf"- citewell_{service}\n", manifest_yaml)) == 2


@pytest.mark.parametrize(("backup_status", "expected_count"), [(0, 7), (1, 9)])
def test_scheduled_backup_prunes_only_after_success(tmp_path, backup_status, expected_count):
    manifest = (ROOT / "deploy/kubernetes/operator/operator.yaml").read_text()
    command = re.search(r"'(citewell backup .*)'", manifest)[1]
    for day in range(1, 10):
        (tmp_path / f"scheduled/2020010{day}T000000Z").mkdir(parents=True)
    scripted_cli = f'citewell() {{ [ {backup_status} = 0 ] && mkdir "$2"; }}; '
    assert subprocess.run(["sh", "-c", scripted_cli + command], cwd=tmp_path).returncode == backup_status
    names = sorted(path.name for path in (tmp_path / "scheduled").iterdir())
    assert len(names) == expected_count
    assert "20200109T000000Z" in names


def test_key_rotation_keeps_consecutive_steps_compatible():
    def get_key_settings(keys):
        environments = {service: keys.build_environment(service) for service in SERVICES}
        return {
            service: {name: json.loads(value) for name, value in environment.items() if name.endswith("KEYS")}
            for service, environment in environments.items()
        } | {"signer": keys.evidence[0][1]}

    keys = Keys.generate_random()
    rotation_states = [get_key_settings(keys)]
    for _ in range(3):
        keys.advance_rotation()
        rotation_states.append(get_key_settings(keys))
        for sender, receiver in (rotation_states[-2:], rotation_states[:-3:-1]):
            assert sender["signer"] in receiver["runtime"]["CITEWELL_EVIDENCE_PUBLIC_KEYS"]
            for caller in SERVICES:
                assert (
                    sender[caller]["CITEWELL_ENCRYPTION_KEYS"][0]
                    in receiver[caller]["CITEWELL_ENCRYPTION_KEYS"]
                )
                for audience, key in sender[caller]["CITEWELL_SIGNING_KEYS"].items():
                    assert key in receiver[audience]["CITEWELL_VERIFY_KEYS"][caller]
    initial_state, final_state = rotation_states[0], rotation_states[-1]
    assert initial_state["signer"] not in final_state["runtime"]["CITEWELL_EVIDENCE_PUBLIC_KEYS"]
    assert initial_state["control"]["CITEWELL_SIGNING_KEYS"]["gateway"] not in json.dumps(final_state)
