"""Converts a multipart form to the bundle that Knowledge stores: one JSON line, then the files' bytes."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

import orjson
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from citewell_common.disk import ensure_disk_space
from citewell_common.http.decoding import to_invalid_request
from citewell_common.uploads import Upload, build_too_large_error, spool_upload
from citewell_contracts.knowledge.uploads import (
    MAX_FORM_BYTES,
    STORE_FILES,
    Bundle,
    BundleEntry,
    UploadOptions,
)
from citewell_contracts.problems import InvalidRequest

_CHUNK_BYTES = 1 << 20


class _CompletionTrackingParser(MultiPartParser):
    """Records the closing boundary. Starlette accepts a form without it, which would store a truncated file."""

    is_complete = False

    def on_end(self) -> None:
        self.is_complete = True


@asynccontextmanager
async def spool_form_as_bundle(http_request: Request, max_files: int) -> AsyncIterator[Upload]:
    if not http_request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InvalidRequest("Send multipart/form-data, with the file in a part named `file`.")
    # The form is on the disk twice: as its parts, and as the bundle.
    required_bytes = 2 * int(http_request.headers.get("content-length", 0))
    ensure_disk_space(http_request.app.state.app_context.settings, required_bytes)
    parser = _CompletionTrackingParser(
        http_request.headers,
        _stream_limited_body(http_request),
        max_files=max_files,
        max_fields=8,
        max_part_size=2**17,
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InvalidRequest(f"The multipart form is invalid. {error.message}") from None
    try:
        if not parser.is_complete:
            raise InvalidRequest("The multipart form ends before its closing boundary. Send it again.")
        async with spool_upload(_encode_bundle(form), STORE_FILES.body_limit) as bundle:
            yield bundle
    finally:
        await form.close()


async def _stream_limited_body(http_request: Request) -> AsyncGenerator[bytes, None]:
    total_bytes = 0
    async for chunk in http_request.stream():
        if (total_bytes := total_bytes + len(chunk)) > MAX_FORM_BYTES:
            raise build_too_large_error(MAX_FORM_BYTES)
        yield chunk


async def _encode_bundle(form: FormData) -> AsyncIterator[bytes]:
    parts = form.multi_items()
    files = [value for name, value in parts if name == "file" and isinstance(value, UploadFile)]
    fields = {name: value for name, value in parts if name != "file" and value != ""}
    if not files or len(files) != len(form.getlist("file")):
        raise InvalidRequest("Send each file in a part named `file`, with a file name.")
    name_override = fields.pop("name", None) if len(files) == 1 else None
    entries = [BundleEntry(name=str(name_override or file.filename), size=file.size or 0) for file in files]
    yield Bundle(entries=entries, options=_parse_options(fields)).model_dump_json().encode() + b"\n"
    for file in files:
        while chunk := await file.read(_CHUNK_BYTES):
            yield chunk


def _parse_options(fields: dict[str, str | UploadFile]) -> UploadOptions:
    try:
        metadata = orjson.loads(str(fields.get("metadata", "null")))
        return UploadOptions.model_validate({**fields, "metadata": metadata})
    except orjson.JSONDecodeError:
        raise InvalidRequest('`metadata` must be a JSON object, such as {"year": 2026}.') from None
    except ValidationError as error:
        raise to_invalid_request(error) from None
