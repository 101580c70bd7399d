"""Validates and stores originals, and schedules their import. HTTP handlers and jobs both call it."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citewell_common.context import CallerContext
from citewell_contracts.access import Role
from citewell_contracts.file_import.formats import get_format_name, is_code_or_configuration
from citewell_contracts.knowledge.file_labels import normalize_file_name
from citewell_contracts.knowledge.files import FileStatus, FileView
from citewell_contracts.knowledge.revisions import RevisionKind
from citewell_contracts.knowledge.uploads import PasteText, UploadOptions
from citewell_contracts.problems import InvalidRequest, Problem
from citewell_knowledge.files.lifecycle import build_name_taken_error, merge_metadata
from citewell_knowledge.files.repository import lock_or_create_files
from citewell_knowledge.files.responses import to_file_response
from citewell_knowledge.files.revisions import append_revision, build_revision_options, encrypt_password
from citewell_knowledge.files.scheduling import schedule_imports
from citewell_knowledge.index.layout import record_change
from citewell_knowledge.ingestion.refusals import clear_refusals, track_refusal
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.parsers.detection import check_file
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.quotas.service import charge_storage
from citewell_knowledge.storage.blobs import MAX_INLINE_BYTES, BlobStore
from citewell_knowledge.storage.temp_directories import TempDirectoryManager


@dataclass(frozen=True, slots=True)
class Original:
    """A validated local file. `name` is its path in the knowledge base, and `path` its location on disk."""

    name: str
    path: Path
    size: int
    sha256: str
    media_type: str


def to_client_error(error: ParseError) -> Problem:
    """Convert a parser's error to a 413 or 422 response with the same code."""
    status = 413 if error.code == "FILE_TOO_LARGE" else 422
    return Problem.from_document({"status": status, "code": error.code, "detail": error.detail})


def validate_file_name(name: str) -> str:
    """Return the normalized form of `name`. Raise `InvalidRequest` if it is not a valid relative path."""
    try:
        return normalize_file_name(name)
    except ValueError as error:
        raise InvalidRequest(f"The file name is invalid: {error}.") from None


def inspect_original(name: str, path: Path) -> Original:
    """Validate and hash the file at `path` with blocking I/O. Raise a `Problem` if it cannot be imported."""
    try:
        media_type = check_file(name, path)
    except ParseError as error:
        raise to_client_error(error) from None
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Original(name, path, file.tell(), digest, media_type)


async def ingest_file(
    context: CallerContext, kb_code: str, name: str, path: Path, options: UploadOptions
) -> FileView:
    """Store the local file `path` as `name` in the knowledge base `kb_code`, and schedule its import.

    A job passes `CallerContext(job.app, job.caller)`. The file at `path` may be deleted once this returns.
    """
    name = validate_file_name(name)
    async with track_refusal(context, kb_code, name):
        original = await asyncio.to_thread(inspect_original, name, path)
        result = (await ingest_originals(context, kb_code, [original], options))[name]
        if isinstance(result, Problem):
            raise result
    return result


async def ingest_text(context: CallerContext, request: PasteText) -> FileView:
    """Store `request.text` as a file. Append ".txt" unless the name has the extension of a document type."""
    name = request.name
    # A title such as "Node.js" does not mean that the text is code.
    if get_format_name(name) is None or is_code_or_configuration(name):
        name += ".txt"
    options = UploadOptions(metadata=request.metadata, encoding="utf-8")
    with context.app.get_singleton(TempDirectoryManager).create_directory() as temp_directory:
        path = temp_directory / "text"
        await asyncio.to_thread(path.write_text, request.text, "utf-8")
        return await ingest_file(context, request.kb_code, name, path, options)


async def ingest_originals(
    context: CallerContext,
    kb_code: str,
    originals: Sequence[Original],
    options: UploadOptions,
    *,
    archive_name: str | None = None,
) -> dict[str, FileView | Problem]:
    """Store each of `originals` as the latest revision of its file. Return each file, or `NameTaken`, by name.

    The revisions and their import jobs are committed in one transaction. An original that equals its file's
    latest revision adds none. The names must be distinct, and the caller needs the editor role.
    """
    scope = KnowledgeBaseScope(context, kb_code, Role.EDITOR)
    if not originals or any(original.size > MAX_INLINE_BYTES for original in originals):
        # Authorize first, so that an unauthorized caller cannot write to the object store.
        async with context.db.begin_snapshot() as session:
            await scope.get_knowledge_base(session)
    if not originals:
        return {}
    problems: dict[str, Problem] = {}
    encrypted_password = encrypt_password(context.app, options.password)
    async with context.app.get_singleton(BlobStore).open_writer() as writer:
        original_blobs = [await writer.write_blob(original.path) for original in originals]
        async with context.db.begin_transaction() as session:
            knowledge_base = await scope.get_knowledge_base(session, lock="share")
            names = (original.name for original in originals)
            locked_files = await lock_or_create_files(session, knowledge_base.id, names)
            revision_options = build_revision_options(knowledge_base.settings, options.encoding)
            latest_revisions: dict[File, Revision] = {}
            new_revisions: dict[Blob, Revision] = {}
            relabeled_file_ids = []
            for original, blob in zip(originals, original_blobs, strict=True):
                file, previous_revision = locked_files[original.name]
                if file.has_source_permissions:  # Only its source decides what its readers see.
                    problems[file.name] = build_name_taken_error(file.name)
                    continue
                file.archive_name = archive_name
                if not previous_revision:
                    file.attributes = options.metadata or {}
                elif options.metadata is not None:
                    has_changed = await merge_metadata(session, file, user_metadata=options.metadata)
                    if has_changed and file.live_revision_id:
                        relabeled_file_ids.append(file.id)
                revision = previous_revision
                if not revision or _needs_new_revision(
                    revision, original, revision_options, bool(encrypted_password)
                ):
                    blob.owner_id = file.id
                    revision = build_upload_revision(original, blob, revision_options, encrypted_password)
                    new_revisions[blob] = append_revision(session, file, previous_revision, revision)
                latest_revisions[file] = revision
            await clear_refusals(session, knowledge_base.id, list(latest_revisions), archive_name)
            await writer.attach_blobs(session, list(new_revisions))
            if relabeled_file_ids:
                await record_change(session, knowledge_base.id, relabeled_file_ids)
            await schedule_imports(session, knowledge_base.corpus, list(new_revisions.values()))
            await charge_storage(
                context.app,
                session,
                knowledge_base.tenant_id,
                sum(blob.size for blob in new_revisions),
                digests=[original.sha256 for original in originals],
            )
    files = {file.name: to_file_response(file, revision) for file, revision in latest_revisions.items()}
    return files | problems


def _needs_new_revision(
    revision: Revision, original: Original, options: dict[str, Any], has_password: bool
) -> bool:
    """Return whether uploading `original` with `options` replaces the latest `revision`."""
    if revision.sha256 != original.sha256:
        return True
    # Parsing the same original again would discard the edits, which only an explicit reparse may do.
    if revision.edited:
        return False
    return has_password or revision.status == FileStatus.FAILED or revision.options != options


def build_upload_revision(
    original: Original, blob: Blob, options: dict[str, Any], encrypted_password: bytes | None
) -> Revision:
    return Revision(
        kind=RevisionKind.UPLOAD,
        name=original.name,
        media_type=original.media_type,
        size=original.size,
        sha256=original.sha256,
        original_id=blob.id,
        options=options,
        encrypted_password=encrypted_password,
    )
