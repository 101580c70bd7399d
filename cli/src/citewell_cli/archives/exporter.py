"""Writes a knowledge base's settings, files and revisions to an archive."""

import hashlib
import zipfile
from collections.abc import Iterable
from pathlib import Path

from citewell import Client
from citewell_cli.archives.manifest import (
    MANIFEST_ENTRY,
    ArchivedFile,
    ArchivedRevision,
    Manifest,
    format_content_entry,
)
from citewell_cli.errors import CommandError
from citewell_cli.progress import show_progress
from citewell_contracts.access import Role
from citewell_contracts.knowledge import revisions as api
from citewell_contracts.knowledge.bases import GET_BASE, GET_SETTINGS, InBase
from citewell_contracts.knowledge.files import LIST_FILES, FileStatus, FileView, ListFiles


def export_base(client: Client, kb_code: str, path: Path) -> Manifest:
    """Write the archive to `path`, which must not exist. No file remains if the export fails."""
    # A viewer's listing omits files without saying so.
    if client.call(GET_BASE, InBase(kb_code=kb_code)).role is Role.VIEWER:
        raise CommandError("Exporting a knowledge base requires the editor role.")
    settings = client.call(GET_SETTINGS, InBase(kb_code=kb_code)).settings
    files = list(client.each(LIST_FILES, ListFiles(kb_code=kb_code, limit=1000)))
    path.touch(mode=0o600, exist_ok=False)
    try:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, show_progress() as report_progress:
            exporter, manifest = _Exporter(client, kb_code, archive), Manifest(settings=settings, files=[])
            for index, file in enumerate(files):
                report_progress(index, len(files), file.name)
                if file.source and file.source.permissions:
                    manifest.omitted_file_count += 1
                else:
                    manifest.files.append(exporter.export_file(file))
            archive.writestr(MANIFEST_ENTRY, manifest.model_dump_json())
    except BaseException:
        path.unlink()
        raise
    return manifest


class _Exporter:
    def __init__(self, client: Client, kb_code: str, archive: zipfile.ZipFile) -> None:
        self._client, self._kb_code, self._archive = client, kb_code, archive
        self._written_digests: set[str] = set()

    def export_file(self, file: FileView) -> ArchivedFile:
        request = api.PageInFile(kb_code=self._kb_code, id=file.id, limit=1000)
        revisions = list(self._client.each(api.LIST_REVISIONS, request))[::-1]
        published_revisions = [revision for revision in revisions if revision.status is FileStatus.READY]
        if revisions[-1].status in (FileStatus.QUEUED, FileStatus.PROCESSING):
            raise CommandError(f"{file.name} is still being imported. Export again when it is ready.")
        segments = self._client.each(api.LIST_SEGMENTS, request)
        return ArchivedFile(
            name=file.name,
            metadata=file.metadata,
            enabled=file.enabled,
            encoding=file.encoding,
            revisions=[
                self._export_revision(file, revision) for revision in published_revisions or revisions[-1:]
            ],
            disabled_segment_texts=[segment.text for segment in segments if not segment.enabled],
        )

    def _export_revision(self, file: FileView, revision: api.RevisionView) -> ArchivedRevision:
        request = api.AtRevision(kb_code=self._kb_code, id=file.id, revision=revision.id)
        self._write_content(revision.sha256, self._client.download(api.DOWNLOAD_FILE, request))
        if not revision.edited:
            return ArchivedRevision(original_sha256=revision.sha256)
        text, offset = "", 0
        while True:
            page = self._client.call(api.READ_TEXT, api.ReadText(**dict(request), offset=offset))
            text += page.text
            if not (offset := page.next_offset or 0):
                break
        digest = hashlib.sha256(text.encode()).hexdigest()
        self._write_content(digest, [text.encode()])
        return ArchivedRevision(original_sha256=revision.sha256, edited_text_sha256=digest)

    def _write_content(self, sha256: str, chunks: Iterable[bytes]) -> None:
        if sha256 not in self._written_digests:
            self._written_digests.add(sha256)
            with self._archive.open(format_content_entry(sha256), "w") as entry:
                entry.writelines(chunks)
