"""A revocations record applies to a backup only if its installation once had the backup's data."""

from contextlib import nullcontext
from datetime import UTC, datetime

import pytest

from citewell_cli.errors import CommandError
from citewell_cli.maintenance import archive
from citewell_cli.maintenance.revocations_lookup import load_revocations


@pytest.mark.parametrize(
    ("backup_points", "record_points", "is_accepted"),
    [
        ([], [], True),
        ([], [200], True),
        ([], [250, 100], True),
        ([100], [100], True),
        ([], [100], False),
        ([100], [], False),
        ([100], [50], False),
    ],
)
def test_record_of_copy_restored_from_older_backup_is_refused(
    tmp_path, backup_points, record_points, is_accepted
):
    backup_time, record_time = (datetime.fromtimestamp(seconds, UTC) for seconds in (200, 300))
    manifest = archive.Manifest(
        installation="a", restore_points=backup_points, taken_at=backup_time, files={}
    )
    record = archive.Revocations(
        installation="a", restore_points=record_points, taken_at=record_time, services={}
    )
    archive.save_export(record, tmp_path / "revocations.json")
    with nullcontext() if is_accepted else pytest.raises(CommandError, match="different copies"):
        assert load_revocations(tmp_path / "revocations.json", manifest) == record
