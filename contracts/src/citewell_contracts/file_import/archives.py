"""Expands a ZIP archive, and the archives in it, within fixed limits."""

import lzma
import shutil
import stat
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from citewell_contracts.file_import.formats import get_extension
from citewell_contracts.file_import.selection import SkipReason, find_skip_reason
from citewell_contracts.knowledge.file_labels import is_ignored_name, normalize_file_name

MAX_ARCHIVE_FILES = 2000
MAX_EXPANDED_MEGABYTES = 1024
MAX_ARCHIVE_DEPTH = 3
_ENCRYPTED_FLAG, _UTF8_NAME_FLAG = 0x1, 0x800
# Windows writes entry names in the system's OEM code page, and macOS in UTF-8, without declaring either.
_NAME_ENCODINGS = ("gb18030", "cp932", "cp949", "big5", "cp866", "cp437")
_CORRUPTION_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError)


class ArchiveError(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.reason = SkipReason(code, detail)


@dataclass
class ExpandedArchive:
    # Both are keyed by file name: the archive's name, a slash and the entry's path.
    files: dict[str, Path] = field(default_factory=dict)
    skipped_files: dict[str, SkipReason] = field(default_factory=dict)


def is_archive_name(file_name: str) -> bool:
    return get_extension(file_name) == "zip"


def expand_archive(path: Path, name: str, output_directory: Path) -> ExpandedArchive:
    """Extract the importable files of the archive `name` at `path` into the empty `output_directory`.

    Hidden and temporary files are omitted. Raise `ArchiveError` if the archive is damaged or exceeds a limit.
    """
    expander = _Expander(output_directory)
    expander.expand_archive(path, name, 1)
    return expander.result


class _Expander:
    def __init__(self, output_directory: Path) -> None:
        self.result = ExpandedArchive()
        self._output_directory = output_directory
        self._file_count = self._byte_count = self._extracted_count = 0

    def expand_archive(self, path: Path, name: str, depth: int) -> None:
        try:
            with zipfile.ZipFile(path) as archive:
                entries = [entry for entry in archive.infolist() if not entry.is_dir()]
                self._check_limits(entries)
                for entry, entry_name in zip(entries, _decode_entry_names(entries), strict=True):
                    self._add_entry(archive, entry, name, entry_name, depth)
        except (*_CORRUPTION_ERRORS, NotImplementedError) as error:
            detail = "The ZIP archive is truncated or corrupt, or uses an unsupported compression method."
            if depth == 1:
                raise ArchiveError("FILE_DAMAGED", detail) from error
            self.result.skipped_files[name] = SkipReason("FILE_DAMAGED", detail)

    def _check_limits(self, entries: list[zipfile.ZipInfo]) -> None:
        self._file_count += len(entries)
        # zipfile never yields more than an entry's declared size.
        self._byte_count += sum(entry.file_size for entry in entries)
        if self._file_count > MAX_ARCHIVE_FILES or self._byte_count > MAX_EXPANDED_MEGABYTES * 2**20:
            raise ArchiveError(
                "UNPACKED_TOO_LARGE",
                f"The archive exceeds the limit of {MAX_ARCHIVE_FILES:,} files or {MAX_EXPANDED_MEGABYTES:,} MB "
                "after decompression. Extract it and import the directory.",
            )

    def _add_entry(
        self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, archive_name: str, entry_name: str, depth: int
    ) -> None:
        try:
            name = normalize_file_name(f"{archive_name}/{entry_name}")
        except ValueError as error:
            detail = f"An entry was skipped, because {error}."
            self.result.skipped_files[f"{archive_name}/…"] = SkipReason("INVALID_NAME", detail)
            return
        if any(map(is_ignored_name, name[len(archive_name) + 1 :].split("/"))):
            return
        if reason := self._find_entry_skip_reason(entry, name, depth):
            self.result.skipped_files[name] = reason
            return
        # The entry's name is never a part of the path, so it cannot lead out of the directory.
        self._extracted_count += 1
        path = self._output_directory / str(self._extracted_count)
        with archive.open(entry) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        if is_archive_name(name):
            self.expand_archive(path, name, depth + 1)
        elif reason := find_skip_reason(name, path):
            self.result.skipped_files[name] = reason
        else:
            self.result.files[name] = path
            return
        path.unlink()

    def _find_entry_skip_reason(self, entry: zipfile.ZipInfo, name: str, depth: int) -> SkipReason | None:
        if entry.flag_bits & _ENCRYPTED_FLAG:
            return SkipReason("FILE_ENCRYPTED", "The entry is encrypted. Archive it without a password.")
        if stat.S_ISLNK(entry.external_attr >> 16):
            return SkipReason("UNSUPPORTED_TYPE", "The entry is a symbolic link.")
        if name in self.result.files:
            return SkipReason("INVALID_NAME", "A second entry with this name was skipped.")
        if is_archive_name(name) and depth == MAX_ARCHIVE_DEPTH:
            return SkipReason("NESTED_TOO_DEEPLY", f"Archives are expanded to {MAX_ARCHIVE_DEPTH} levels.")
        return None


def _decode_entry_names(entries: list[zipfile.ZipInfo]) -> list[str]:
    raw_names = {
        index: entry.filename.encode("cp437")
        for index, entry in enumerate(entries)
        if not entry.flag_bits & _UTF8_NAME_FLAG and entry.filename == entry.orig_filename
    }
    sample = b"\n".join(name for name in raw_names.values() if not name.isascii())
    encoding = "utf-8"
    if sample.decode(errors="ignore").encode() != sample:
        import chardet

        encoding = chardet.detect(sample, include_encodings=_NAME_ENCODINGS)["encoding"] or "cp437"
    return [
        raw_names[index].decode(encoding, "replace") if index in raw_names else entry.filename
        for index, entry in enumerate(entries)
    ]
