"""`citewell restore`: restores a backup."""

import dataclasses
from pathlib import Path

import click

from citewell import discovery
from citewell_cli.errors import CommandError
from citewell_cli.launcher import instance
from citewell_cli.launcher.keys import KEYS_FILE, SERVICES, Keys
from citewell_cli.maintenance import archive, revocations_lookup
from citewell_cli.maintenance.dumps import restore_database
from citewell_cli.maintenance.installation import (
    DEFAULT_TENANT_CODE,
    Installation,
    open_installation,
    raise_for_findings,
)
from citewell_cli.maintenance.revocations import suspend_exports
from citewell_cli.options import PATH, deployment_option
from citewell_cli.output import print_stderr, print_text
from citewell_contracts.maintenance import MaintenanceTask


def _verify_backup(backup_directory: Path) -> archive.Manifest:
    """Check the digest of every file in the backup, and return its manifest."""
    manifest_path = backup_directory / archive.MANIFEST_FILE
    manifest = archive.load_export(archive.Manifest, manifest_path, "a complete backup")
    for name, expected_digest in manifest.files.items():
        path = backup_directory / name
        if not path.is_file() or archive.hash_file(path) != expected_digest:
            raise CommandError(f"{path} is missing or damaged. Nothing was restored.")
    return manifest


def _read_identities(path: Path) -> list[str]:
    identities = [
        word for word in path.read_text(errors="replace").split() if word.startswith("AGE-SECRET-KEY-")
    ]
    if not identities:
        raise CommandError(
            f"{path} has no line that starts with AGE-SECRET-KEY-. Pass a file from age-keygen."
        )
    return identities


def _require_empty_databases(installation: Installation) -> None:
    for service in SERVICES:
        with installation.connect_database(service) as connection:
            if connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = current_schema()").fetchone():
                raise CommandError(
                    f"The {service} database is not empty. Nothing was restored. "
                    "Restore into a new CITEWELL_HOME, or into a deployment whose services have never started."
                )


def _generate_keys(target_keys: Keys, backup_keys: archive.BackupKeys, manifest: archive.Manifest) -> Keys:
    """Generate new signing keys, and combine them with the keys that the restored data needs."""
    return dataclasses.replace(
        Keys.generate_random(),
        installation_id=manifest.installation,
        restore_points=[*manifest.restore_points, manifest.taken_at.timestamp()],
        # The target's PostgreSQL and Valkey keep their own passwords.
        passwords=target_keys.passwords,
        encryption=backup_keys.encryption,
        retired_evidence=backup_keys.public_evidence_keys,
        backup_recipients=target_keys.backup_recipients or manifest.recipients,
    )


def _restore_data(
    installation: Installation, backup_directory: Path, identities: list[str]
) -> list[dict[str, str]]:
    """Restore the databases and objects, and return the findings about missing objects."""
    for service in SERVICES:
        restore_database(
            installation.get_database_url(service), backup_directory / f"{service}.dump", identities
        )
    installation.run_task_in_all_services(MaintenanceTask.PREPARE_RESTORED_DATABASE)
    objects_directory = backup_directory / archive.OBJECTS_DIRECTORY
    findings: list[dict[str, str]] = installation.run_task(
        "knowledge", MaintenanceTask.IMPORT_OBJECTS, directory=str(objects_directory), identities=identities
    )
    return findings


def _print_notices(notices: dict[str, list[str]]) -> None:
    for heading, labels in notices.items():
        print_text(f"{heading}:")
        print_text("\n".join(labels), indent=2)


def _apply_revocations(installation: Installation, revocations: archive.Revocations) -> None:
    for service, rows in revocations.services.items():
        _print_notices(installation.run_task(service, MaintenanceTask.APPLY_REVOCATIONS, rows=rows))
    print_text(f"Applied the revocations, deletions and erasures up to {revocations.taken_at:%F %T} UTC.")


def _quarantine_data(installation: Installation) -> None:
    installation.run_task_in_all_services(MaintenanceTask.SUSPEND_RETENTION_MAXIMUMS)
    for service in ("control", "knowledge"):
        _print_notices(installation.run_task(service, MaintenanceTask.QUARANTINE_RESTORED_DATABASE))
    print_text(
        "All API keys, sign-ins, passwords, application secrets and sync keys are revoked. Review the restored "
        "users, rights and data before you issue new ones. `citewell keys recover --tenant CODE` issues a "
        "tenant's first key."
    )


def _issue_admin_key(installation: Installation) -> None:
    result = installation.run_task(
        "control", MaintenanceTask.RECOVER_ADMIN_KEY, tenant_code=DEFAULT_TENANT_CODE
    )
    if result:
        installation.replace_keys(dataclasses.replace(installation.load_keys(), api_key=result["api_key"]))
        print_text(f"The administrator's new API key is `api_key` in {installation.directory / KEYS_FILE}")
    else:
        print_stderr(
            "No administrator key was issued, because the default tenant has no enabled administrator."
        )


@click.command()
@click.argument("backup_directory", metavar="FOLDER", type=PATH)
@click.option(
    "--revocations",
    "revocations_path",
    metavar="FILE",
    type=PATH,
    help="The revocations record (default: that of the installation that was backed up).",
)
@click.option(
    "--without-revocations",
    is_flag=True,
    help="Restore later deletions too. All credentials are revoked, and retention maximums are suspended.",
)
@click.option("--identity", metavar="FILE", type=PATH, help="The age identity file that decrypts the backup.")
@deployment_option
def run_command(
    backup_directory: Path,
    revocations_path: Path | None,
    without_revocations: bool,
    identity: Path | None,
    deployment: Path | None,
) -> int:
    if revocations_path and without_revocations:
        raise click.UsageError("--revocations and --without-revocations exclude each other.")
    backup_directory = backup_directory.absolute()
    manifest = _verify_backup(backup_directory)
    identities = _read_identities(identity) if identity else []
    backup_keys = archive.load_export(
        archive.BackupKeys, backup_directory / KEYS_FILE, "a complete backup", identities
    )
    revocations = None
    if revocations_path:
        revocations = revocations_lookup.load_revocations(revocations_path, manifest, identities)
    elif not without_revocations:
        revocations = revocations_lookup.find_revocations(
            manifest, deployment or discovery.get_home_directory()
        )
    with open_installation(deployment, create=True) as installation:
        _require_empty_databases(installation)
        if installation.is_home:
            instance.update_state(installation.directory, restoring=True, sampled=True)
        with suspend_exports(installation):
            installation.replace_keys(_generate_keys(installation.load_keys(), backup_keys, manifest))
            findings = _restore_data(
                installation, backup_directory, identities if manifest.recipients else []
            )
            if revocations:
                _apply_revocations(installation, revocations)
            else:
                _quarantine_data(installation)
            _issue_admin_key(installation)
            _retire_record(installation.revocations_path)
        revocations_lookup.register_copy(manifest, installation.revocations_path)
        if installation.is_home:
            instance.update_state(installation.directory, restoring=False)
    next_step = "Start it with `citewell up`." if installation.is_home else "Start the services."
    print_text(f"Restored the state of {manifest.taken_at:%F %T} UTC. {next_step}")
    raise_for_findings(findings)
    return 0


def _retire_record(path: Path) -> None:
    """Keep the target's previous record under another name, since it also applies to later backups."""
    if path.exists():
        path.rename(path.with_suffix(f".{int(path.stat().st_mtime)}.json"))
