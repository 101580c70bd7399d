"""Uploads to a knowledge base: whole files, pasted text, and resumable uploads in parts."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from citewell_contracts.access import EDITOR
from citewell_contracts.knowledge.bases import KB_PATH, InBase
from citewell_contracts.knowledge.file_labels import FileName, Metadata
from citewell_contracts.knowledge.files import FILES_PATH, Encoding, Failure, FileView, PageInBase, Password
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, InvalidRequest, NotFound
from citewell_contracts.wire import Id, Input, Nothing, Page, Wire

MAX_FILE_BYTES = 200 * 2**20
MAX_BATCH_FILES = 256
MAX_PART_BYTES = 32 * 2**20
MAX_PARTS = 1000
MAX_TEXT_BYTES = 32 * 2**20
# The largest file, plus an allowance for part headers and form fields.
MAX_FORM_BYTES = MAX_FILE_BYTES + 2**20

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]


class UploadNotFound(NotFound):
    code = "UPLOAD_NOT_FOUND"


class PartOutOfOrder(Conflict):
    code = "PART_OUT_OF_ORDER"


class UploadIncomplete(Conflict):
    code = "UPLOAD_INCOMPLETE"


class DigestMismatch(InvalidRequest):
    code = "DIGEST_MISMATCH"


class UploadOptions(Input):
    metadata: Metadata | None = Field(
        default=None, description="If omitted, an existing file's metadata is unchanged."
    )
    password: Password | None = Field(
        default=None, repr=False, description="The password of an encrypted PDF."
    )
    encoding: Encoding | None = Field(
        default=None, description="The encoding of a text file; detected if omitted."
    )


class BundleEntry(Wire):
    name: str
    size: int = Field(ge=0)


class Bundle(Wire):
    """The first line of a `STORE_FILES` body. The files' bytes follow it, in order."""

    entries: list[BundleEntry] = Field(max_length=MAX_BATCH_FILES)
    options: UploadOptions


class Refusal(Wire):
    status: int
    code: str
    detail: str


class UploadOutcome(Wire):
    """Either `file` or `error`."""

    name: str
    file: FileView | None = None
    error: Refusal | None = None


class UploadOutcomes(Wire):
    items: list[UploadOutcome] = Field(description="In the order sent.")


class RefusedUploadView(Wire):
    name: str
    error: Failure
    refused_at: datetime


class PasteText(InBase):
    name: FileName = Field(description="`.txt` is added unless it ends in a document type, such as `.md`.")
    text: str = Field(min_length=1)
    metadata: Metadata | None = None


class BeginUpload(InBase):
    name: FileName
    size: int = Field(ge=1)
    sha256: Sha256


class InUpload(InBase):
    id: Id


class SendPart(InUpload):
    number: int = Field(ge=1, le=MAX_PARTS)
    sha256: Sha256 | None = Field(default=None, description="The SHA-256 of this part.")


class CompleteUpload(InUpload, UploadOptions):
    pass


class UploadView(Wire):
    id: str
    name: str
    size: int
    received: int = Field(description="Bytes so far: the next part starts at this offset.")
    next_part: int
    expires_at: datetime


_OWNING_SERVICE = ServiceName.KNOWLEDGE
_UPLOAD_PATH = f"{KB_PATH}/uploads/{{id}}"

STORE_FILES = Operation(
    _OWNING_SERVICE,
    "POST",
    f"/internal{FILES_PATH}",
    InBase,
    UploadOutcomes,
    EDITOR,
    "Store the files of a form that Control has parsed",
    public=False,
    sends="bytes",
    body_limit=MAX_FORM_BYTES + 2**20,
    timeout=600,
)
PASTE_TEXT = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{KB_PATH}/texts",
    PasteText,
    FileView,
    EDITOR,
    "Add text as a file",
    "file.upload",
    202,
    body_limit=MAX_TEXT_BYTES,
)
LIST_REFUSED_UPLOADS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/refused-uploads",
    PageInBase,
    Page[RefusedUploadView],
    EDITOR,
    "List the names whose last upload was refused",
)
BEGIN_UPLOAD = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{KB_PATH}/uploads",
    BeginUpload,
    UploadView,
    EDITOR,
    "Begin an upload in parts, or resume your own of the same name and digest",
    "upload.begin",
    201,
)
GET_UPLOAD = Operation(
    _OWNING_SERVICE, "GET", _UPLOAD_PATH, InUpload, UploadView, EDITOR, "Read an upload's progress"
)
SEND_PART = Operation(
    _OWNING_SERVICE,
    "PUT",
    f"{_UPLOAD_PATH}/parts/{{number}}",
    SendPart,
    UploadView,
    EDITOR,
    "Send the next part",
    "upload.part",
    sends="bytes",
    body_limit=MAX_PART_BYTES,
    timeout=120,
)
COMPLETE_UPLOAD = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_UPLOAD_PATH}/complete",
    CompleteUpload,
    FileView,
    EDITOR,
    "Check the parts' size and digest, and import them as a file",
    "file.upload",
    202,
    timeout=600,
)
ABORT_UPLOAD = Operation(
    _OWNING_SERVICE, "DELETE", _UPLOAD_PATH, InUpload, Nothing, EDITOR, "Abort an upload", "upload.abort", 204
)
