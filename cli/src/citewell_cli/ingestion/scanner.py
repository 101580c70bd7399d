"""Finds the files under local paths, and derives their names in a knowledge base."""

import hashlib
import os
import stat
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from citewell_contracts.file_import.selection import SkipReason
from citewell_contracts.knowledge.file_labels import (
    TEMPORARY_NAME_PATTERN,
    is_ignored_name,
    normalize_file_name,
)


@dataclass
class LocalFile:
    # The file's name in the knowledge base.
    name: str
    path: Path
    size: int

    @cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()


@dataclass
class ScanResult:
    files: dict[str, LocalFile] = field(default_factory=dict)
    # An error message for each path that cannot be read or has no valid name.
    errors: dict[str, str] = field(default_factory=dict)
    skipped_count: int = 0
    has_name_collision: bool = False
    # The resolved paths within which symbolic links are followed. None follows every link.
    link_boundaries: Sequence[Path] | None = None
    # The path of each skipped link, by its name in the knowledge base.
    skipped_links: dict[str, str] = field(default_factory=dict)
    # The files that cannot or must not be imported, by name.
    skipped_files: dict[str, SkipReason] = field(default_factory=dict)
    name_prefix: str = ""
    exclude_patterns: Sequence[str] = ()

    def visit_path(self, path: Path, name: str, ancestor_inodes: tuple[tuple[int, int], ...] = ()) -> None:
        """Add the files under `path` recursively. `ancestor_inodes` detects cycles of symbolic links."""
        if self.is_excluded(name):
            self.skipped_count += 1
            return
        try:
            path_stat = path.stat()
            inode = (path_stat.st_dev, path_stat.st_ino)
            if self._is_external_link(path):
                self.skipped_links[normalize_file_name(name)] = str(path)
            elif stat.S_ISREG(path_stat.st_mode):
                self._add_file(LocalFile(normalize_file_name(name), path, path_stat.st_size))
            elif stat.S_ISDIR(path_stat.st_mode) and inode not in ancestor_inodes:
                for entry in sorted(path.iterdir()):
                    if is_ignored_name(entry.name):
                        self.skipped_count += 1
                    else:
                        self.visit_path(entry, f"{name}/{entry.name}", (*ancestor_inodes, inode))
            else:
                self.skipped_count += 1
        except OSError as error:
            self.errors[str(path)] = format_read_error(error)
        except ValueError as error:
            self.errors[str(path)] = f"Rename it: {error}, and must be valid UTF-8."

    def is_skipped(self, name: str) -> bool:
        """Return whether the file `name` may exist locally although it is not in `files`."""
        path = PurePosixPath(name)
        return self.is_excluded(name) or any(
            candidate in self.skipped_links or candidate in self.skipped_files
            for candidate in map(str, (path, *path.parents))
        )

    def is_excluded(self, name: str) -> bool:
        """Return whether a pattern matches the base name or relative path of `name` or of one of its folders."""
        if not self.exclude_patterns:
            return False
        prefix_length = len(PurePosixPath(self.name_prefix.strip("/")).parts)
        parts = PurePosixPath(unicodedata.normalize("NFC", name).strip("/")).parts[prefix_length:]
        paths = ["/".join(parts[: index + 1]) for index in range(len(parts))]
        candidates = [*parts, *paths, *(f"/{path}" for path in paths), *(f"./{path}" for path in paths)]
        return any(
            fnmatchcase(text, pattern.rstrip("/")) for pattern in self.exclude_patterns for text in candidates
        )

    def _is_external_link(self, path: Path) -> bool:
        if self.link_boundaries is None or not path.is_symlink():
            return False
        return not any(map(path.resolve().is_relative_to, self.link_boundaries))

    def _add_file(self, file: LocalFile) -> None:
        existing_file = self.files.setdefault(file.name, file)
        if existing_file is not file and not existing_file.path.samefile(file.path):
            self.has_name_collision = True
            self.errors[str(file.path)] = f"Its name collides with {existing_file.path}. Rename one of them."


def format_read_error(error: OSError) -> str:
    return f"Cannot be read: {error.strerror}."


def scan_paths(
    paths: Sequence[Path], name_prefix: str = "", *, follow_links: bool = False, exclude: Sequence[str] = ()
) -> ScanResult:
    """Find the files under `paths`, and name them with `name_prefix` and a relative path.

    Names are relative to a single directory, or to each path's parent if there are several paths. If names
    then collide, they are relative to the common ancestor of `paths`. A symbolic link to a target outside
    `paths` is skipped unless `follow_links` is true.
    """
    # Symbolic links are not resolved, so that a file keeps the name that the user sees.
    paths = [Path(os.path.normpath(path.absolute())) for path in paths]
    link_boundaries = None if follow_links else [Path(os.path.realpath(path)) for path in paths]
    create_scan = partial(
        ScanResult, link_boundaries=link_boundaries, name_prefix=name_prefix, exclude_patterns=exclude
    )
    if len(paths) == 1 and paths[0].is_dir():
        return _scan_named_paths({paths[0]: name_prefix}, create_scan())
    scan = _scan_named_paths({path: f"{name_prefix}/{path.name}" for path in paths}, create_scan())
    if scan.has_name_collision:
        ancestor = os.path.commonpath(paths)
        return _scan_named_paths(
            {path: f"{name_prefix}/{path.relative_to(ancestor)}" for path in paths}, create_scan()
        )
    return scan


def _scan_named_paths(names_by_path: dict[Path, str], scan: ScanResult) -> ScanResult:
    for path, name in names_by_path.items():
        if TEMPORARY_NAME_PATTERN.fullmatch(path.name) and path.is_file():
            scan.skipped_count += 1
        else:
            scan.visit_path(path, name)
    return scan
