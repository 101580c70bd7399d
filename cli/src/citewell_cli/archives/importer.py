"""Creates a knowledge base from an archive, by replaying each file's revisions in order."""

import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path

from pydantic import ValidationError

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
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE
from citewell_contracts.knowledge import files as files_api
from citewell_contracts.knowledge import revisions as revisions_api
from citewell_contracts.knowledge.bases import CREATE_BASE, AccessMode, NewBase
from citewell_contracts.knowledge.files import FileView
from citewell_contracts.problems import Problem

_Step = Callable[[], FileView]


def import_archive(
    client: Client, kb_code: str, path: Path, *, embedding_instance_id: str | None, password: str | None
) -> tuple[Manifest, dict[str, str]]:
    """Create the knowledge base `kb_code`. Return the manifest, and the cause of each file's failure by its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(archive)
            _create_base(client, kb_code, manifest, embedding_instance_id)
            importers = [_FileImporter(client, kb_code, archive, file, password) for file in manifest.files]
            _replay_revisions(importers)
    except zipfile.BadZipFile as error:
        raise CommandError(f"{path} is damaged, or is not a ZIP file: {error}") from None
    for importer in importers:
        importer.apply_labels()
    if manifest.settings.access_mode is AccessMode.ALL_CALLERS:
        client.change_settings(kb_code, access_mode=AccessMode.ALL_CALLERS)
    return manifest, {importer.archived.name: importer.failure for importer in importers if importer.failure}


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    try:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST_ENTRY))
        for revision in (revision for file in manifest.files for revision in file.revisions):
            for digest in filter(None, (revision.original_sha256, revision.edited_text_sha256)):
                archive.getinfo(format_content_entry(digest))
    except (KeyError, ValidationError):
        raise CommandError(
            "The archive is incomplete, or was not written by `citewell export` of this or an older release."
        ) from None
    return manifest


def _create_base(client: Client, kb_code: str, manifest: Manifest, embedding_instance_id: str | None) -> None:
    settings = manifest.settings
    if not embedding_instance_id and settings.embedding_instance_id != DEFAULT_EMBEDDING_INSTANCE:
        raise CommandError(
            "The base did not use the default embedding model. Pass that model's id here as --embedding-model."
        )
    # Until the import ends, no viewer may see an old revision or text that an editor has removed.
    request = NewBase(
        code=kb_code,
        name=settings.name,
        access_mode=AccessMode.FILE_GRANTS,
        embedding_instance_id=embedding_instance_id or DEFAULT_EMBEDDING_INSTANCE,
    )
    client.call(CREATE_BASE, request)
    client.change_settings(
        kb_code,
        **settings.model_dump(
            by_alias=False, exclude={"access_mode", "embedding_instance_id", "rerank_instance_id"}
        ),
    )


def _replay_revisions(importers: list["_FileImporter"]) -> None:
    """Submit one step of every file at a time, so that the server imports the files concurrently."""
    steps_by_importer = [list(importer.iter_steps()) for importer in importers]
    completed_count, total_count = 0, sum(map(len, steps_by_importer))
    with show_progress() as report_progress:
        for steps in zip_longest(*steps_by_importer):
            submitted = [
                importer
                for importer, step in zip(importers, steps, strict=True)
                if step and importer.run_step(step)
            ]
            for importer in submitted:
                report_progress(completed_count := completed_count + 1, total_count, importer.archived.name)
                importer.run_step(importer.wait_until_ready)


class _FileImporter:
    def __init__(
        self,
        client: Client,
        kb_code: str,
        archive: zipfile.ZipFile,
        archived: ArchivedFile,
        password: str | None,
    ) -> None:
        self._client, self._kb_code, self._archive, self._password = client, kb_code, archive, password
        self.archived = archived
        self.failure = ""
        # Empty until the first upload.
        self._file_id = self._revision_id = ""

    def iter_steps(self) -> Iterator[_Step]:
        """Yield the requests that reproduce the revisions. Each needs the previous one to be imported."""
        previous = ArchivedRevision(original_sha256="")
        for revision in self.archived.revisions:
            if revision.original_sha256 != previous.original_sha256:
                yield partial(self._upload_original, revision.original_sha256)
            elif previous.edited_text_sha256 and not revision.edited_text_sha256:
                yield self._discard_edits
            if revision.edited_text_sha256 and revision != previous:
                yield partial(self._edit_text, revision.edited_text_sha256)
            previous = revision

    def run_step(self, step: _Step) -> bool:
        """Run `step` unless an earlier one has failed, and return whether it succeeded."""
        try:
            if not self.failure:
                file = step()
                self._file_id, self._revision_id = file.id, file.revision
        except Problem as problem:
            self.failure = problem.detail
        return not self.failure

    def wait_until_ready(self) -> FileView:
        return self._client.wait(self._kb_code, self._file_id)

    def apply_labels(self) -> None:
        """Set the metadata and disable the segments. After a failure, disable the file, which may be outdated."""
        if not self._file_id:
            return
        if self.archived.disabled_segment_texts and not self.failure:
            self._disable_segments()
        is_enabled = self.archived.enabled and not self.failure
        request = files_api.ChangeFile(
            kb_code=self._kb_code, id=self._file_id, metadata=self.archived.metadata, enabled=is_enabled
        )
        self._client.call(files_api.CHANGE_FILE, request, repeatable=True)

    def _upload_original(self, sha256: str) -> FileView:
        content = self._archive.read(format_content_entry(sha256))
        return self._client.upload(
            self._kb_code,
            content,
            self.archived.name,
            encoding=self.archived.encoding,
            password=self._password,
        )

    def _discard_edits(self) -> FileView:
        return self._client.call(
            files_api.REPARSE_FILE,
            files_api.Reparse(kb_code=self._kb_code, id=self._file_id, discard_edits=True),
        )

    def _edit_text(self, sha256: str) -> FileView:
        text = self._archive.read(format_content_entry(sha256)).decode()
        request = revisions_api.EditText(
            kb_code=self._kb_code, id=self._file_id, base_revision=self._revision_id, text=text
        )
        return self._client.call(revisions_api.EDIT_TEXT, request)

    def _disable_segments(self) -> None:
        page_request = revisions_api.PageInFile(kb_code=self._kb_code, id=self._file_id, limit=1000)
        segments = list(self._client.each(revisions_api.LIST_SEGMENTS, page_request))
        disabled_texts = set(self.archived.disabled_segment_texts)
        if disabled_texts - {segment.text for segment in segments}:
            self.failure = (
                "Its text is segmented differently here, so its disabled segments cannot be identified."
            )
        for segment in segments:
            if segment.text in disabled_texts:
                request = revisions_api.EnableSegment(
                    kb_code=self._kb_code, id=self._file_id, segment_id=segment.id, enabled=False
                )
                self._client.call(revisions_api.ENABLE_SEGMENT, request, repeatable=True)
