"""Pins public and stored names. Set UPDATE_SNAPSHOTS=1 to record an intended change."""

import json
import os
from pathlib import Path

import pytest

from tests.compatibility import public_surface, stored_surface

SNAPSHOT_DIRECTORY = Path(__file__).with_name("snapshots")
COLLECTORS = {
    "cli_commands": public_surface.collect_cli_commands,
    "contract_names": public_surface.collect_contract_names,
    "environment_variables": public_surface.collect_environment_variables,
    "error_codes": public_surface.collect_error_codes,
    "mcp_tools": public_surface.collect_mcp_tools,
    "metric_names": public_surface.collect_metric_names,
    "openapi": public_surface.collect_openapi,
    "sdk_names": public_surface.collect_sdk_names,
    "encrypted_columns": stored_surface.collect_encrypted_columns,
    "file_formats": stored_surface.collect_file_formats,
    "job_kinds": stored_surface.collect_job_kinds,
    "job_payloads": stored_surface.collect_job_payloads,
    "restore_rules": stored_surface.collect_restore_rules,
    "retention_hooks": stored_surface.collect_retention_hooks,
    "table_columns": stored_surface.collect_table_columns,
}


def serialize_snapshot(entries):
    """Serialize with one entry per line, so that a diff shows which entry changed."""
    lines = (
        f"{json.dumps(key)}: {json.dumps(entries[key], sort_keys=True, default=list)}"
        for key in sorted(entries)
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


@pytest.mark.parametrize("name", COLLECTORS)
def test_surface_matches_snapshot(name):
    path, actual = SNAPSHOT_DIRECTORY / f"{name}.json", serialize_snapshot(COLLECTORS[name]())
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(actual)
    assert json.loads(actual) == json.loads(path.read_text())
