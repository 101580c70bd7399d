"""`citewell backup`: writes a backup or a revocations file."""

import dataclasses
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import click
import pyrage

from citewell_cli.errors import CommandError
from citewell_cli.launcher.keys import KEYS_FILE, Keys
from citewell_cli.maintenance import archive
from citewell_cli.maintenance.dumps import dump_database
from citewell_cli.maintenance.installation import Installation, open_installation, raise_for_findings
from citewell_cli.maintenance.revocations import RevocationsRecorder
from citewell_cli.maintenance.snapshots import export_consistent_snapshots
from citewell_cli.options import PATH, deployment_option
from citewell_cli.output import print_stderr, print_text
from citewell_contracts.maintenance import MaintenanceTask


def _parse_recipient(text: str) -> str:
    try:
        return str(pyrage.x25519.Recipient.from_str(text))
    except pyrage.RecipientError:
        # The value is not repeated, since it may be a private key.
        raise click.BadParameter("expected an age public key, which starts with age1") from None


@click.command(epilog="PATH is a new or empty directory.")
@click.argument("target", metavar="PATH", type=PATH)
@click.option(
    "--revocations",
    is_flag=True,
    help="Write only a revocations file to PATH, with which `restore` repeats later revocations and deletions.",
)
@click.option(
    "--recipient",
    "recipients",
    metavar="AGE_KEY",
    multiple=True,
    type=_parse_recipient,
    help="Encrypt this and every later backup to this age public key. Repeatable.",
)
@deployment_option
def run_command(target: Path, revocations: bool, recipients: tuple[str, ...], deployment: Path | None) -> int:
    target = target.absolute()
    if not revocations and target.exists() and (target.is_file() or any(target.iterdir())):
        raise CommandError(f"{target} is not empty. Specify a new directory.")
    with open_installation(deployment) as installation:
        keys = installation.load_keys()
        if recipients:
            keys = dataclasses.replace(keys, backup_recipients=list(recipients))
            keys.save_file(installation.directory / KEYS_FILE)
        recorder, object_findings = RevocationsRecorder(installation), []
        if revocations:
            archive.save_export(recorder.export_revocations(), target, keys.backup_recipients)
        else:
            object_findings = _write_backup(installation, keys, target)
            try:
                recorder.request_update()
            except CommandError as error:
                print_stderr(f"The backup is complete, but the revocations record was not updated: {error}")
    # Missing objects are reported last, since the backup of all other data is still valid.
    raise_for_findings(object_findings)
    print_text(f"Wrote {target}")
    return 0


def _write_backup(installation: Installation, keys: Keys, output_directory: Path) -> list[dict[str, str]]:
    """Write the backup, and return the findings about missing objects."""
    recipients, previous_umask = keys.backup_recipients, os.umask(0o077)
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        with export_consistent_snapshots(installation) as snapshot_ids:
            taken_at = datetime.now(UTC)
            for service, snapshot_id in snapshot_ids.items():
                dump_path = output_directory / f"{service}.dump"
                dump_database(installation.get_database_url(service), snapshot_id, dump_path, recipients)
            object_findings: list[dict[str, str]] = installation.run_task(
                "knowledge",
                MaintenanceTask.EXPORT_OBJECTS,
                directory=str(output_directory / archive.OBJECTS_DIRECTORY),
                snapshot=snapshot_ids["knowledge"],
                recipients=recipients,
            )
        archive.save_export(archive.BackupKeys.from_keys(keys), output_directory / KEYS_FILE, recipients)
    except BaseException:
        shutil.rmtree(output_directory, ignore_errors=True)
        raise
    finally:
        os.umask(previous_umask)
    digests = {
        str(path.relative_to(output_directory)): archive.hash_file(path)
        for path in output_directory.rglob("*")
        if path.is_file()
    }
    source = archive.BackupSource(
        directory=installation.directory.resolve(),
        is_home=installation.is_home,
        revocations_path=installation.revocations_path,
    )
    manifest = archive.Manifest(
        installation=keys.installation_id,
        restore_points=keys.restore_points,
        taken_at=taken_at,
        files=digests,
        recipients=recipients,
        source=source,
    )
    archive.save_export(manifest, output_directory / archive.MANIFEST_FILE)
    return object_findings
