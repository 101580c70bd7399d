"""`citewell doctor`: checks an installation without changing its data."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

import click
from pydantic_core import to_json

from citewell import Client, Problem, Retries, discovery
from citewell_cli.launcher.keys import KEYS_FILE, SERVICES
from citewell_cli.maintenance.installation import Installation, open_installation
from citewell_cli.options import deployment_option, json_option
from citewell_cli.output import format_count, print_bytes, print_text
from citewell_contracts.gateway.local import LIST_LOCAL_MODELS
from citewell_contracts.knowledge.upkeep import GET_PARSER_HEALTH
from citewell_contracts.maintenance import Finding, MaintenanceTask
from citewell_contracts.wire import Nothing

_MIN_FREE_BYTES = 2**30
_MAX_RECORD_AGE_SECONDS = 900


def _check_directory(installation: Installation) -> Iterator[Finding]:
    directory = installation.directory
    for path in [directory / KEYS_FILE, *directory.glob(discovery.CLIENT_FILE), *directory.glob("*.env")]:
        if stat.S_IMODE(path.stat().st_mode) & 0o077:
            yield Finding(
                problem=f"Other users can read {path}", remedy="Set its mode to 600, and rotate the keys."
            )
    if installation.is_home and (free_bytes := shutil.disk_usage(directory).free) < _MIN_FREE_BYTES:
        yield Finding(
            problem=f"Only {free_bytes // 2**20} MB are free in {directory}", remedy="Free some disk space."
        )


def _check_revocations_record(installation: Installation) -> Iterator[Finding]:
    path = installation.revocations_path
    age_seconds = time.time() - path.stat().st_mtime if path.exists() else 0
    if installation.may_be_running and age_seconds > _MAX_RECORD_AGE_SECONDS:
        yield Finding(
            problem=f"{path} has not been updated for {age_seconds / 60:.0f} minutes",
            remedy="Check that `citewell record-revocations` is running, and read its log.",
        )


def _check_server(client: Client) -> Iterator[Finding]:
    try:
        for dependency, state in client.readiness().checks.items():
            if state != "OK":
                yield Finding(problem=f"Control cannot use {dependency}", remedy="Read its log.")
        for model in client.call(LIST_LOCAL_MODELS, Nothing()).items:
            if model.error:
                remedy = f"Fix the cause, then run `citewell models start {model.id}`."
                yield Finding(problem=f"{model.name}: {model.error.detail}", remedy=remedy)
        for parser_name, error in client.call(GET_PARSER_HEALTH, Nothing()).faults.items():
            # LibreOffice is optional. A file that requires it fails with its own error.
            if error and parser_name != "libreoffice":
                yield Finding(
                    problem=f"The {parser_name} parser is broken: {error}", remedy="Reinstall Citewell."
                )
    except Problem as problem:
        yield Finding(
            problem=f"The server cannot be checked: {problem.detail}", remedy="Run `citewell status`."
        )


def _create_client(installation: Installation) -> Client | None:
    """Create a client, or return None if the local stack is stopped or the deployment's URL is unknown."""
    if not installation.is_home:
        url, api_key = os.environ.get("CITEWELL_URL"), installation.load_keys().admin_api_key
    elif installation.may_be_running:
        url, api_key = discovery.read_client_file(installation.directory)
    else:
        return None
    if not url:
        return None
    return Client(url, os.environ.get("CITEWELL_API_KEY") or api_key, retries=Retries(attempts=2))


def _collect_findings(installation: Installation) -> dict[str, list[Finding]]:
    findings = {"installation": [*_check_directory(installation), *_check_revocations_record(installation)]}
    if client := _create_client(installation):
        with client:
            findings["server"] = list(_check_server(client))
    # An unreachable database then fails with a clear message instead of a subprocess's traceback.
    for service in SERVICES:
        installation.connect_database(service).close()
    results = installation.run_task_in_all_services(
        MaintenanceTask.INSPECT, running=installation.may_be_running
    )
    for service, result in results.items():
        findings[service] = [Finding.model_validate(finding) for finding in result]
    return findings


@click.command()
@json_option
@deployment_option
def run_command(as_json: bool, deployment: Path | None) -> int:
    with open_installation(deployment) as installation:
        findings_by_component = _collect_findings(installation)
    if as_json:
        print_bytes(to_json(findings_by_component))
    else:
        for component, findings in findings_by_component.items():
            summary = format_count(len(findings), "problem") if findings else "OK"
            print_text(f"{component}: {summary}", bold=bool(findings))
            for finding in findings:
                print_text(f"{finding.problem}\n  {finding.remedy}", indent=2)
    return 1 if any(findings_by_component.values()) else 0
