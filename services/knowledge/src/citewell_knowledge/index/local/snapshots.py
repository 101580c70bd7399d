"""Saves large in-memory indexes to the data directory, so that a restarted process maps them instead of loading rows.

A snapshot is only a cache: the change log brings it up to date, and it is ignored if the database does not
have the log entry at which it was saved.
"""

import asyncio
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from citewell_common.context import AppContext
from citewell_common.disk import ensure_disk_space
from citewell_contracts.problems import Problem

log = logging.getLogger(__name__)

# Increase this when the arrays of an index, or the terms that it derives while loading, change.
_FORMAT_VERSION = 1
_MANIFEST_NAME = "manifest.json"
# An outdated snapshot may hold deleted content. It is kept for this long after the first change that it lacks.
MAX_OUTDATED_SECONDS = 600
_SELECT_POSITION_SQL = """
SELECT change_number, (SELECT extract(epoch FROM created_at)::text FROM corpus_change
                       WHERE corpus_id = corpus.id AND number = %s)
FROM corpus WHERE id = %s"""
_SELECT_CHANGE_AGE_SQL = """
SELECT extract(epoch FROM now() - created_at) FROM corpus_change WHERE corpus_id = %s AND number = %s"""


class IndexExport(NamedTuple):
    # Each array is given as at least one chunk of rows, so that it is never copied whole.
    chunks_by_name: Mapping[str, Iterable[NDArray[Any]]]
    # JSON values.
    attributes: dict[str, Any]


class Snapshot(NamedTuple):
    change_number: int
    arrays: Mapping[str, NDArray[Any]]
    attributes: dict[str, Any]


class SnapshotStore:
    """A directory with one subdirectory per snapshot. A failure is logged, since the rows can always be loaded."""

    def __init__(self, app: AppContext, kind: str) -> None:
        self._app, self._directory = app, app.settings.data_dir / "index-snapshots" / kind

    def has_snapshot(self, name: str) -> bool:
        return (self._directory / name).exists()

    async def load_snapshot(self, name: str) -> Snapshot | None:
        if not self.has_snapshot(name):
            return None
        path = self._directory / name
        try:
            manifest = await asyncio.to_thread(_read_manifest, path)
            if await self._count_later_changes(manifest) is not None:
                arrays = {key: _map_array(path / key, *layout) for key, layout in manifest["arrays"].items()}
                return Snapshot(manifest["changeNumber"], arrays, manifest["attributes"])
        except (OSError, ValueError) as error:
            log.warning("index snapshot %s is unreadable: %s", name, error)
        await self.delete_snapshot(name)
        return None

    async def save_snapshot(
        self,
        name: str,
        corpus_id: str,
        change_number: int,
        export_index: Callable[[], IndexExport],
        size_bytes: int,
    ) -> None:
        rows = await self._app.db.fetch_rows(_SELECT_POSITION_SQL, (change_number, corpus_id))
        position = {
            "corpusId": corpus_id,
            "changeNumber": change_number,
            "loggedAt": rows[0][1] if rows else None,
        }
        try:
            ensure_disk_space(self._app.settings, size_bytes)
            export = await asyncio.to_thread(export_index)
            await asyncio.to_thread(_write_snapshot, self._directory / name, position, export)
        except (OSError, Problem) as error:
            log.warning("index snapshot %s was not saved: %s", name, error)

    async def delete_snapshot(self, name: str) -> None:
        await asyncio.to_thread(shutil.rmtree, self._directory / name, ignore_errors=True)

    async def delete_outdated_snapshots(self) -> None:
        """Delete the old snapshots whose corpus has changed or is gone, and the remains of interrupted writes."""
        for path in list(self._directory.glob("*")):
            try:
                if time.time() - path.stat().st_mtime < MAX_OUTDATED_SECONDS:
                    continue
                is_usable = await self._is_usable(await asyncio.to_thread(_read_manifest, path))
            except (OSError, ValueError):
                is_usable = False
            if not is_usable:
                await self.delete_snapshot(path.name)

    async def _is_usable(self, manifest: Mapping[str, Any]) -> bool:
        if not (change_count := await self._count_later_changes(manifest)):
            return change_count == 0
        parameters = manifest["corpusId"], manifest["changeNumber"] + 1
        rows = await self._app.db.fetch_rows(_SELECT_CHANGE_AGE_SQL, parameters)
        return bool(rows) and rows[0][0] < MAX_OUTDATED_SECONDS

    async def _count_later_changes(self, manifest: Mapping[str, Any]) -> int | None:
        """Return None if the snapshot is not from this database's history, as after a restore."""
        number: int = manifest["changeNumber"]
        rows = await self._app.db.fetch_rows(_SELECT_POSITION_SQL, (number, manifest["corpusId"]))
        is_valid = rows and rows[0][0] >= number and rows[0][1] == manifest["loggedAt"]
        return rows[0][0] - number if is_valid else None


def _read_manifest(path: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = orjson.loads((path / _MANIFEST_NAME).read_bytes())
    if manifest["format"] != _FORMAT_VERSION:
        raise ValueError(f"its format is {manifest['format']}, not {_FORMAT_VERSION}")
    return manifest


def _map_array(path: Path, dtype: str, shape: list[int]) -> NDArray[Any]:
    """Map the file copy-on-write. Raise ValueError if it is too short."""
    return (
        np.asarray(np.memmap(path, dtype, "c", shape=tuple(shape))) if all(shape) else np.empty(shape, dtype)
    )


def _write_snapshot(path: Path, position: Mapping[str, Any], export: IndexExport) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as temp_directory:
        (staging_path := Path(temp_directory) / "snapshot").mkdir(mode=0o700)
        layouts = {}
        for name, chunks in export.chunks_by_name.items():
            with (staging_path / name).open("wb") as file:
                row_count = 0
                for chunk in chunks:
                    chunk.tofile(file)
                    row_count += len(chunk)
                file.flush()
                # Without this, a power failure could leave a complete manifest beside incomplete arrays.
                os.fsync(file.fileno())
            layouts[name] = chunk.dtype.str, [row_count, *chunk.shape[1:]]
        manifest = {"format": _FORMAT_VERSION, **position, "arrays": layouts, "attributes": export.attributes}
        (staging_path / _MANIFEST_NAME).write_bytes(orjson.dumps(manifest))
        staging_path.rename(path)
