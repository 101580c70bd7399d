"""Finds the revocations record that applies to a backup."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import psycopg

from citewell_cli.errors import CommandError
from citewell_cli.launcher.keys import KEYS_FILE, Keys
from citewell_cli.maintenance import archive
from citewell_cli.maintenance.installation import get_revocations_path, open_home, open_installation
from citewell_cli.maintenance.revocations import RevocationsRecorder
from citewell_cli.output import print_stderr

# Two running installations confirm their records within this time of each other.
_CONFIRMATION_SKEW_SECONDS = 10


def load_revocations(
    path: Path, manifest: archive.Manifest, identities: Sequence[str] = ()
) -> archive.Revocations:
    # A restore revokes everything that the file does not list, so a wrong file must be rejected.
    revocations = archive.load_export(archive.Revocations, path, "a revocations file", identities)
    if revocations.installation != manifest.installation:
        raise CommandError(f"{path} and the backup are from different installations.")
    if revocations.taken_at < manifest.taken_at:
        raise CommandError(f"{path} is older than the backup, so it lacks the later changes.")
    require_descendant(revocations, manifest)
    return revocations


def require_descendant(revocations: archive.Revocations, manifest: archive.Manifest) -> None:
    """Raise if `revocations` never had the backup's data, which a restore would then treat as deleted."""
    shared_count = len(manifest.restore_points)
    later_points = revocations.restore_points[shared_count:]
    if revocations.restore_points[:shared_count] != manifest.restore_points or any(
        point < manifest.taken_at.timestamp() for point in later_points[:1]
    ):
        raise CommandError(
            "The revocations record and the backup are from different copies of the installation. A restore "
            "keeps the earlier record as revocations.TIME.json: pass that with --revocations."
        )


def find_revocations(manifest: archive.Manifest, target_directory: Path) -> archive.Revocations:
    """Return the newest state of the installation that `manifest` describes, or raise `CommandError`."""
    source, errors = manifest.source, []
    record_paths = [get_revocations_path(target_directory)]
    if source:
        _reject_superseded_record(source.revocations_path)
        record_paths.insert(0, source.revocations_path)
        if source.directory != target_directory.resolve() and _has_installation(source, manifest):
            try:
                revocations = _export_from_source(source)
                require_descendant(revocations, manifest)
                return revocations
            except (CommandError, OSError, psycopg.Error) as error:
                print_stderr(f"The databases of {source.directory} cannot be used: {error}")
    for path in filter(Path.exists, dict.fromkeys(record_paths)):
        try:
            return load_revocations(path, manifest)
        except CommandError as error:
            errors.append(f"{error} ")
    raise CommandError(
        f"There is no current revocations record for this backup. {''.join(errors)}Nothing was restored, "
        "since the backup alone would bring back revoked keys, removed rights and erased data. Pass the "
        "installation's revocations.json with --revocations. If it is lost, pass --without-revocations."
    )


def register_copy(manifest: archive.Manifest, copy_record_path: Path) -> None:
    """Note beside the source's record that a restored copy keeps its own at `copy_record_path`."""
    if manifest.source and manifest.source.revocations_path.exists():
        # The source's disk may be read-only or failing, which must not fail the restore.
        with (
            contextlib.suppress(OSError),
            _get_copies_path(manifest.source.revocations_path).open("a") as file,
        ):
            file.write(f"{copy_record_path}\n")


def _get_copies_path(record_path: Path) -> Path:
    return record_path.with_suffix(".copies")


def _reject_superseded_record(record_path: Path) -> None:
    """Raise if a restored copy ran later than the source, since either may be the one in use."""
    if not (record_path.exists() and _get_copies_path(record_path).exists()):
        return
    for copy_path in filter(Path.exists, map(Path, _get_copies_path(record_path).read_text().splitlines())):
        if copy_path.stat().st_mtime > record_path.stat().st_mtime + _CONFIRMATION_SKEW_SECONDS:
            raise CommandError(
                f"A restored copy has kept {copy_path} since {record_path} was last current. "
                "Nothing was restored. Pass the record of the installation in use with --revocations."
            )


def _has_installation(source: archive.BackupSource, manifest: archive.Manifest) -> bool:
    with contextlib.suppress(CommandError, OSError):
        has_databases = not source.is_home or (source.directory / "postgres").exists()
        keys = Keys.load_file(source.directory / KEYS_FILE)
        return has_databases and keys.installation_id == manifest.installation
    return False


def _export_from_source(source: archive.BackupSource) -> archive.Revocations:
    """Read the source's databases, which also have the changes of the seconds before a crash."""
    with (
        open_home(source.directory) if source.is_home else open_installation(source.directory) as installation
    ):
        recorder = RevocationsRecorder(installation)
        revocations = recorder.export_revocations()
        recorder.require_recorded_tenants(revocations)
        return revocations
