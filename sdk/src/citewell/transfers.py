"""Plans that upload files. Uploading the same content under the same name is idempotent."""

import hashlib
import io
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from citewell.errors import FileFailed
from citewell.planner import MultipartForm, Plan, RequestPlanner
from citewell_contracts.control.transfers import UPLOAD_FILE, UPLOAD_FILES
from citewell_contracts.knowledge import uploads
from citewell_contracts.knowledge.bases import InBase
from citewell_contracts.knowledge.files import GET_FILE, FileStatus, FileView, InFile
from citewell_contracts.knowledge.uploads import UploadOptions, UploadOutcomes
from citewell_contracts.problems import TooLarge

# A larger file is uploaded in parts of this size, so that a lost connection repeats at most one part.
PART_BYTES = 8 * 2**20
# Multipart encoding does not preserve these characters in a file name.
_FORM_ESCAPED_CHARACTERS_PATTERN = re.compile(r'["%]')


FileSource = str | os.PathLike[str] | bytes | IO[bytes]


def _get_source_name(source: FileSource) -> str:
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(path, str | os.PathLike):
        raise ValueError(
            "`name` is required for bytes or an unnamed file object, for example name='notes.md'."
        )
    return Path(path).name


@contextmanager
def _open_source(source: FileSource) -> Iterator[IO[bytes]]:
    """Yield a seekable stream of `source`. A file object is read from its current position, and stays open."""
    if isinstance(source, str | os.PathLike | bytes):
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as content:
            yield content
    elif isinstance(source, io.TextIOBase):
        raise TypeError("The file object is in text mode. Open it with mode 'rb'.")
    else:
        with SpooledTemporaryFile(PART_BYTES) as copy:
            while copy.tell() <= uploads.MAX_FILE_BYTES and (part := source.read(PART_BYTES)):
                copy.write(part)
            yield copy


def can_batch_file(name: str, size: int) -> bool:
    return size <= PART_BYTES and not _FORM_ESCAPED_CHARACTERS_PATTERN.search(name)


def _encode_form_fields(options: UploadOptions) -> dict[str, str]:
    fields = options.model_dump(exclude_none=True)
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}


def upload_batch(
    planner: RequestPlanner, kb_code: str, files: Sequence[tuple[str, bytes]], options: UploadOptions
) -> Plan[UploadOutcomes]:
    """Upload `files`, pairs of name and content that satisfy `can_batch_file`, in one request."""
    form = MultipartForm(files, _encode_form_fields(options))
    return planner.call_operation(UPLOAD_FILES, InBase(kb_code=kb_code), body=form, repeatable=True)


def upload_file(
    planner: RequestPlanner, kb_code: str, name: str, content: IO[bytes], options: UploadOptions
) -> Plan[FileView]:
    """Upload `content` in one request, or in resumable parts if it is larger than `PART_BYTES`."""
    size = content.seek(0, os.SEEK_END)
    content.seek(0)
    if size <= PART_BYTES:
        form = MultipartForm([("file", content.read())], _encode_form_fields(options) | {"name": name})
        request = InBase(kb_code=kb_code)
        return (yield from planner.call_operation(UPLOAD_FILE, request, body=form, repeatable=True))
    if size > uploads.MAX_FILE_BYTES:
        raise TooLarge(f"The file exceeds the size limit of {uploads.MAX_FILE_BYTES // 2**20} MB. Split it.")
    digest = hashlib.sha256()
    while part := content.read(PART_BYTES):
        digest.update(part)
    begin_request = uploads.BeginUpload(kb_code=kb_code, name=name, size=size, sha256=digest.hexdigest())
    # The response says how many bytes of this content the server already has, so the upload resumes there.
    upload = yield from planner.call_operation(uploads.BEGIN_UPLOAD, begin_request, repeatable=True)
    while upload.received < size:
        content.seek(upload.received)
        part = content.read(PART_BYTES)
        part_request = uploads.SendPart(
            kb_code=kb_code, id=upload.id, number=upload.next_part, sha256=hashlib.sha256(part).hexdigest()
        )
        if not part:
            raise uploads.DigestMismatch("The file was truncated during the upload. Upload it again.")
        upload = yield from planner.call_operation(
            uploads.SEND_PART, part_request, body=part, repeatable=True
        )
    complete_request = uploads.CompleteUpload(
        kb_code=kb_code, id=upload.id, **options.model_dump(exclude_none=True)
    )
    return (yield from planner.call_operation(uploads.COMPLETE_UPLOAD, complete_request))


def upload_source(
    planner: RequestPlanner, kb_code: str, source: FileSource, name: str | None, options: UploadOptions
) -> Plan[FileView]:
    """Upload `source` as `name`, or else under its own name."""
    name = name or _get_source_name(source)
    with _open_source(source) as content:
        return (yield from upload_file(planner, kb_code, name, content, options))


def wait_for_file(planner: RequestPlanner, kb_code: str, file_id: str, timeout: float) -> Plan[FileView]:
    """Poll the file until it is READY or FAILED, or until `timeout` seconds have passed."""
    started_at = time.monotonic()
    while True:
        file = yield from planner.call_operation(GET_FILE, InFile(kb_code=kb_code, id=file_id))
        if file.status is FileStatus.READY:
            return file
        if file.status is FileStatus.FAILED and file.error:
            raise FileFailed(f"{file.name}: {file.error.detail}", cause=file.error.code)
        elapsed_seconds = time.monotonic() - started_at
        if elapsed_seconds > timeout:
            raise TimeoutError(f"{file.name} is still {file.status} after timeout={timeout:g} s.")
        yield min(0.05 + elapsed_seconds / 10, 2.0)
