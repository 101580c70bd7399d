"""Adds revisions to locked files. An import job publishes each revision later."""

import hashlib
from typing import Any

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_contracts.knowledge.bases import BaseSettings
from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.knowledge.revisions import RevisionKind
from citewell_contracts.wire import generate_id
from citewell_knowledge.files.artifacts import encode_artifact, get_parser_metadata, is_outdated
from citewell_knowledge.files.repository import lock_latest_revisions, lock_or_create_files
from citewell_knowledge.files.scheduling import schedule_imports
from citewell_knowledge.knowledge_bases.settings import PARSING_OPTION_NAMES, REVISION_OPTION_NAMES
from citewell_knowledge.models.files import PENDING_STATUSES, File, Revision
from citewell_knowledge.models.index import Corpus
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.storage.blobs import create_inline_blob


def build_revision_options(settings: BaseSettings, encoding: str | None) -> dict[str, Any]:
    # An unset option is omitted, so that the result equals the options of revisions that predate it.
    options = {name: value for name, value in settings if name in REVISION_OPTION_NAMES and value is not None}
    return options | {"encoding": encoding}


def encrypt_password(app: AppContext, password: str | None) -> bytes | None:
    return app.cipher.encrypt(password.encode()) if password else None


def decrypt_password(app: AppContext, revision: Revision) -> str | None:
    return app.cipher.decrypt(revision.encrypted_password).decode() if revision.encrypted_password else None


def copy_revision(source: Revision, kind: RevisionKind) -> Revision:
    """Create an unsaved revision with the original, options and artifact of `source`."""
    return Revision(
        kind=kind,
        name=source.name,
        media_type=source.media_type,
        size=source.size,
        sha256=source.sha256,
        original_id=source.original_id,
        encrypted_password=source.encrypted_password,
        options=source.options,
        artifact_id=source.artifact_id,
        edited=source.edited,
        reading=source.reading,
    )


def build_reparse_revision(
    source: Revision,
    settings: BaseSettings,
    *,
    encoding: str | None = None,
    encrypted_password: bytes | None = None,
    discard_edits: bool = False,
) -> Revision:
    """Create an unsaved revision that imports the original of `source` again with `settings`."""
    revision = copy_revision(source, RevisionKind.REPARSE)
    revision.options = build_revision_options(settings, encoding or source.options.get("encoding"))
    revision.encrypted_password = encrypted_password or source.encrypted_password
    has_same_parsing_options = all(
        revision.options.get(name) == source.options.get(name) for name in PARSING_OPTION_NAMES
    )
    # A retry after a failed embedding reuses the artifact, which may have taken hours of OCR.
    is_retry = source.status == FileStatus.FAILED and has_same_parsing_options
    if discard_edits or not (source.edited or is_retry):
        revision.artifact_id, revision.edited, revision.reading = None, False, {}
    elif is_outdated(source):
        # If `edited` is set, the import applies the edits to the new parser's text.
        revision.artifact_id, revision.reading = None, {}
    return revision


def append_revision(
    session: AsyncSession, file: File, previous_revision: Revision | None, revision: Revision
) -> Revision:
    """Make `revision` the latest of `file`, which invalidates any import run of `previous_revision`.

    Pass the result to `schedule_imports` in the same transaction.
    """
    revision.number = previous_revision.number + 1 if previous_revision else 1
    if previous_revision:
        file.latest_revision_id = generate_id()
        is_reparse = revision.kind in (RevisionKind.REPARSE, RevisionKind.UPLOAD)
        if is_reparse and revision.sha256 == previous_revision.sha256:
            revision.content_created_at = previous_revision.content_created_at or previous_revision.created_at
        if previous_revision.status in PENDING_STATUSES:
            previous_revision.status, previous_revision.batch = FileStatus.SUPERSEDED, None
    revision.id, revision.file_id, revision.status = file.latest_revision_id, file.id, FileStatus.QUEUED
    session.add(revision)
    return revision


async def submit_revision(session: AsyncSession, corpus: Corpus, file: File, revision: Revision) -> None:
    """Append `revision` to an existing `file`, and schedule its import."""
    previous_revision = (await lock_latest_revisions(session, [file]))[file.id]
    await schedule_imports(session, corpus, [append_revision(session, file, previous_revision, revision)])


async def submit_document(session: AsyncSession, corpus: Corpus, name: str, document: Document) -> None:
    """Lock or create the file `name`, and submit a short `document` that needs no parsing as its revision."""
    file, previous_revision = (await lock_or_create_files(session, corpus.id, [name]))[name]
    content = document.text.encode()
    original, artifact = (
        create_inline_blob(content, file.id),
        create_inline_blob(encode_artifact(document), file.id),
    )
    session.add_all([original, artifact])
    revision = Revision(
        kind=RevisionKind.EDIT if previous_revision else RevisionKind.UPLOAD,
        name=name,
        media_type="text/plain",
        size=len(content),
        sha256=hashlib.sha256(content).hexdigest(),
        original_id=original.id,
        artifact_id=artifact.id,
        options={},
        reading=get_parser_metadata(document),
    )
    await schedule_imports(session, corpus, [append_revision(session, file, previous_revision, revision)])
