"""Uploads as multipart forms, which Control parses and forwards to Knowledge."""

from typing import Any

from citewell_contracts.access import EDITOR
from citewell_contracts.knowledge.bases import KB_PATH, InBase
from citewell_contracts.knowledge.files import FILES_PATH, FileView
from citewell_contracts.knowledge.uploads import MAX_BATCH_FILES, MAX_FORM_BYTES, UploadOutcomes
from citewell_contracts.operations import Operation, ServiceName

_FILE_SCHEMA = {"type": "string", "format": "binary", "description": "Its file name is its path in the base."}


def _build_form_schema(**fields: Any) -> dict[str, Any]:
    options = {
        "metadata": {"type": "string", "description": "A JSON object of strings, numbers and booleans."},
        "password": {"type": "string"},
        "encoding": {"type": "string"},
    }
    return {"multipart/form-data": {"type": "object", "required": ["file"], "properties": fields | options}}


UPLOAD_FILE = Operation(
    ServiceName.CONTROL,
    "POST",
    FILES_PATH,
    InBase,
    FileView,
    EDITOR,
    "Upload a file, or a new revision of the one at that path",
    "file.upload",
    202,
    sends="custom",
    body_limit=MAX_FORM_BYTES,
    body_schema=_build_form_schema(
        file=_FILE_SCHEMA, name={"type": "string", "description": "Overrides the part's file name."}
    ),
)
UPLOAD_FILES = Operation(
    ServiceName.CONTROL,
    "POST",
    f"{KB_PATH}/file-batches",
    InBase,
    UploadOutcomes,
    EDITOR,
    "Upload several files, each accepted or rejected separately",
    "file.upload",
    202,
    sends="custom",
    body_limit=MAX_FORM_BYTES,
    body_schema=_build_form_schema(
        file={"type": "array", "items": _FILE_SCHEMA, "maxItems": MAX_BATCH_FILES}
    ),
)
