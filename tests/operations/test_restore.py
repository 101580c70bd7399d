"""Restore from a backup, `citewell doctor`, and schema upgrades."""

import json
import shutil
from types import SimpleNamespace

import pytest

from citewell_cli.launcher.keys import SERVICES
from citewell_common.db.migrations import upgrade_schema
from tests.conftest import close_on_exit, launch_stack
from tests.support.api import create_base, get_success_json, upload_and_wait
from tests.support.commands import CliRunner
from tests.support.restore_scenarios import RESTORE_SCENARIOS
from tests.support.stacks import Stack

NO_MODEL_ENVIRONMENT = {"CITEWELL_DEFAULT_MODEL": "off"}


@pytest.fixture(scope="module")
def source_stack(stack_factory):
    return stack_factory(NO_MODEL_ENVIRONMENT)


@pytest.fixture(scope="module")
def backup_state(source_stack, tmp_path_factory):
    output_directory, cli, admin = (
        tmp_path_factory.mktemp("backup"),
        CliRunner(source_stack.home),
        source_stack.create_client(),
    )
    scenario_runs = {scenario: scenario(source_stack, admin) for scenario in RESTORE_SCENARIOS}
    for command in (
        ["backup", output_directory / "backup"],
        ["backup", "--revocations", output_directory / "later.json"],
    ):
        for scenario_run in scenario_runs.values():
            next(scenario_run)
        cli(*command)
    return SimpleNamespace(
        backup=output_directory / "backup",
        revocations=output_directory / "later.json",
        scenario_runs=scenario_runs,
    )


@pytest.fixture(scope="module")
def restored_stack(backup_state, tmp_path_factory):
    target_cli, export = (
        CliRunner(tmp_path_factory.mktemp("restored")),
        json.loads(backup_state.revocations.read_text()),
    )
    # Simulate an export from an older release, which lacks this restore rule.
    del export["services"]["control"]["memory groups"]
    backup_state.revocations.write_text(json.dumps(export))
    report = target_cli("restore", backup_state.backup, "--revocations", backup_state.revocations).out
    with launch_stack(target_cli.home, NO_MODEL_ENVIRONMENT, workers=("control",)) as stack:
        vars(stack).update(
            admin=stack.create_client(), report=report, revocations=backup_state.revocations.read_text()
        )
        yield stack


@pytest.mark.parametrize("scenario", RESTORE_SCENARIOS)
def test_restore_reapplies_revocations_made_after_backup(backup_state, restored_stack, scenario):
    with pytest.raises(StopIteration):
        backup_state.scenario_runs[scenario].send(restored_stack)


def test_restore_reports_rules_missing_from_older_export(restored_stack):
    assert "manually before serving:\n  memory groups\n" in restored_stack.report


def test_restore_rejects_outdated_export_and_corrupt_backup(backup_state, tmp_path):
    target_cli, outdated_export_path = CliRunner(tmp_path / "home"), tmp_path / "early.json"
    outdated_export_path.write_text(
        json.dumps(json.loads(backup_state.revocations.read_text()) | {"takenAt": "2020-01-01T00:00:00Z"})
    )
    assert (
        "older than"
        in target_cli("restore", backup_state.backup, "--revocations", outdated_export_path, status=1).err
    )
    corrupt_backup = shutil.copytree(backup_state.backup, tmp_path / "damaged")
    (corrupt_backup / "runtime.dump").write_bytes(b"")
    assert "runtime.dump is missing or damaged" in target_cli("restore", corrupt_backup, status=1).err


def test_doctor_reports_inconsistent_data_and_unsafe_file_permissions(source_stack):
    admin = source_stack.create_client()
    base_code = create_base(admin)
    missing_blob_file_id = upload_and_wait(admin, base_code, "lost.md", "A harbour." + "\n" * 40_000)["id"]
    disabled_file_id = upload_and_wait(admin, base_code, "ghost.md", "A ghost.")["id"]
    [blob] = source_stack.run_sql(
        "knowledge", "SELECT id FROM blob WHERE owner_id = %s AND content IS NULL", [missing_blob_file_id]
    )
    next(source_stack.home.rglob(blob["id"])).unlink()
    source_stack.run_sql("knowledge", "UPDATE file SET enabled = false WHERE id = %s", [disabled_file_id])
    source_stack.run_sql("knowledge", "CREATE TABLE vectors_stray ()")
    (source_stack.home / "client.json").chmod(0o644)
    report = CliRunner(source_stack.home)("doctor", status=1).out
    for expected in (missing_blob_file_id, disabled_file_id, "vectors_stray", "client.json"):
        assert expected in report


@pytest.mark.slow
def test_startup_upgrades_home_from_first_schema_revision(tmp_path):
    with close_on_exit(Stack(tmp_path / "home", NO_MODEL_ENVIRONMENT)) as stack:
        stack.start_stores()
        stack.create_databases()
        for service in SERVICES:
            upgrade_schema(f"citewell_{service}", stack.database_urls[service], "0002")
        stack.run_sql(
            "control", "INSERT INTO tenant (id, code, name, disabled) VALUES ('1', 'old', 'Old', false)"
        )
        stack.start_services()
        assert "old" in [
            tenant["code"] for tenant in get_success_json(stack.create_client().get("/api/tenants"))["items"]
        ]
        assert stack.run_sql("control", "SELECT version_num FROM alembic_version")[0]["version_num"] > "0002"
