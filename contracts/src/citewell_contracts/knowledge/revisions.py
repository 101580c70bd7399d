"""A file's history, its extracted text and its segments."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import Field

from citewell_contracts.access import EDITOR, VIEWER
from citewell_contracts.knowledge.files import FILE_PATH, Failure, FileStatus, FileView, InFile
from citewell_contracts.knowledge.passages import Locator
from citewell_contracts.knowledge.uploads import MAX_TEXT_BYTES
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, Forbidden, NotFound
from citewell_contracts.wire import Id, Nothing, Page, PageRequest, Wire


class RevisionNotFound(NotFound):
    code = "REVISION_NOT_FOUND"


class SegmentNotFound(NotFound):
    code = "SEGMENT_NOT_FOUND"


class OriginalWithheld(Forbidden):
    """The original contains text that an editor has removed or disabled."""

    code = "ORIGINAL_WITHHELD"


class NoExtractedText(Conflict):
    """The revision has not been parsed, or parsing failed."""

    code = "NO_EXTRACTED_TEXT"


class RevisionKind(StrEnum):
    UPLOAD = "UPLOAD"
    EDIT = "EDIT"
    ROLLBACK = "ROLLBACK"
    REPARSE = "REPARSE"


class RevisionView(Wire):
    id: str
    number: int
    kind: RevisionKind
    status: FileStatus
    error: Failure | None
    live: bool
    edited: bool = Field(description="A user has edited its extracted text.")
    size: int
    sha256: str
    segments: int
    reading: dict[str, Any] = Field(
        description="The parser (`provider`) and, if known, title, author, url, pageCount, encoding and ocrPages."
    )
    created_at: datetime


class PageInFile(InFile, PageRequest):
    pass


class AtRevision(InFile):
    revision: Id | None = Field(
        default=None, description="Defaults to the live revision. Other revisions require the editor role."
    )


class ReadText(AtRevision):
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=100_000, ge=1, le=1_000_000, description="In code points, like `offset`.")


class TextPage(Wire):
    revision: str
    text: str
    length: int = Field(description="The length of the whole text.")
    next_offset: int | None


class EditText(InFile):
    base_revision: Id = Field(description="The revision whose text was edited.")
    text: str


class Compare(InFile):
    before: Id
    after: Id


class Difference(Wire):
    """A diff hunk: lines of one text and the lines that replace them in the other. Lines count from 1."""

    before_line: int
    after_line: int
    removed: list[str]
    added: list[str]


class Comparison(Wire):
    differences: list[Difference]
    truncated: bool


class RollBack(InFile):
    revision: Id


class SegmentView(Wire):
    id: str
    revision: str
    number: int
    text: str
    context: str = Field(description="Title, headings and table header, indexed with the text.")
    children: list[tuple[int, int]] = Field(description="[start, end) of each, in code points of `text`.")
    locator: Locator
    enabled: bool
    source_uri: str


class InSegment(InFile):
    segment_id: Id


class EditSegment(InSegment):
    base_revision: Id
    text: str = Field(max_length=100_000)


class EnableSegment(InSegment):
    enabled: bool


class ReadAccess(Wire):
    text: bool = Field(description="False if the permissions in the file's source withhold its content.")
    original: bool = Field(description="You may download the original and render its pages.")


class PageImage(InFile):
    page: int = Field(ge=1)
    segment_id: Id | None = Field(default=None, description="The segment to highlight.")
    width: int = Field(default=1200, ge=200, le=2400)


_OWNING_SERVICE = ServiceName.KNOWLEDGE
_SEGMENT_PATH = f"{FILE_PATH}/segments/{{segmentId}}"

LIST_REVISIONS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{FILE_PATH}/revisions",
    PageInFile,
    Page[RevisionView],
    EDITOR,
    "List revisions, newest first",
)
READ_TEXT = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{FILE_PATH}/text",
    ReadText,
    TextPage,
    EDITOR,
    "Read the extracted text",
    "file.open",
)
EDIT_TEXT = Operation(
    _OWNING_SERVICE,
    "PUT",
    f"{FILE_PATH}/text",
    EditText,
    FileView,
    EDITOR,
    "Save edited text as a new revision",
    "file.edit",
    202,
    body_limit=MAX_TEXT_BYTES,
    timeout=120,
)
COMPARE_REVISIONS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{FILE_PATH}/comparison",
    Compare,
    Comparison,
    EDITOR,
    "Compare two revisions",
    "file.open",
)
ROLL_BACK_FILE = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{FILE_PATH}/rollback",
    RollBack,
    FileView,
    EDITOR,
    "Copy an earlier revision as a new revision",
    "file.rollback",
    202,
)
LIST_SEGMENTS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{FILE_PATH}/segments",
    PageInFile,
    Page[SegmentView],
    VIEWER,
    "List segments",
    "file.open",
)
EDIT_SEGMENT = Operation(
    _OWNING_SERVICE,
    "PUT",
    f"{_SEGMENT_PATH}/text",
    EditSegment,
    FileView,
    EDITOR,
    "Save a segment's edited text as a new revision",
    "file.edit",
    202,
    timeout=120,
)
ENABLE_SEGMENT = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _SEGMENT_PATH,
    EnableSegment,
    SegmentView,
    EDITOR,
    "Turn a segment on or off",
    "file.segment",
)
GET_READ_ACCESS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{FILE_PATH}/read-access",
    InFile,
    ReadAccess,
    VIEWER,
    "Check whether you may read a file's text and its original",
)
DOWNLOAD_FILE = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{FILE_PATH}/original",
    AtRevision,
    Nothing,
    VIEWER,
    "Download the original as an attachment",
    "file.download",
    returns="bytes",
)
RENDER_PAGE = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{FILE_PATH}/pages/{{page}}",
    PageImage,
    Nothing,
    VIEWER,
    "Render a page of a PDF as a PNG",
    "file.open",
    returns="bytes",
    timeout=120,
)
