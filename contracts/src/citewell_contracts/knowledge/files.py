"""Operations that list, read, change, delete and restore the files of a knowledge base."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from citewell_contracts.access import EDITOR, VIEWER
from citewell_contracts.knowledge.bases import KB_PATH, InBase
from citewell_contracts.knowledge.file_labels import FileName, Folder, Metadata
from citewell_contracts.knowledge.passages import Locator
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, NotFound, Problem, Unavailable
from citewell_contracts.wire import FileMetadataValue, Id, Nothing, Page, PageRequest, Wire

FILES_PATH = f"{KB_PATH}/files"
FILE_PATH = f"{FILES_PATH}/{{id}}"
Password = Annotated[str, StringConstraints(max_length=1000)]
Encoding = Annotated[str, StringConstraints(pattern=r"^[\w.:-]{1,40}$")]


_MASS_DELETION_MIN_COUNT = 5
_MASS_DELETION_SHARE = 0.2
_MAX_UNCONFIRMED_DELETIONS = 1000


def is_mass_deletion(deleted_count: int, total_count: int) -> bool:
    """Return whether a synchronization needs confirmation to delete `deleted_count` of its `total_count` files."""
    is_large_share = (
        deleted_count >= _MASS_DELETION_MIN_COUNT and deleted_count > _MASS_DELETION_SHARE * total_count
    )
    return is_large_share or deleted_count > _MAX_UNCONFIRMED_DELETIONS


class StoreUnavailable(Unavailable):
    code = "STORE_UNAVAILABLE"


class ContentLost(Problem):
    code = "CONTENT_LOST"
    status = 410


class FileNotFound(NotFound):
    code = "FILE_NOT_FOUND"


class NameTaken(Conflict):
    code = "NAME_TAKEN"


class FileStatus(StrEnum):
    QUEUED = "QUEUED"
    PROCESSING = "PROCESSING"
    READY = "READY"
    FAILED = "FAILED"
    # A newer revision was added before this one was published.
    SUPERSEDED = "SUPERSEDED"


class Failure(Wire):
    code: str
    detail: str


class FileWarning(Failure):
    """Content that was not read. The locator is empty if the warning applies to the whole file."""

    locator: Locator = Locator()


class FileSource(Wire):
    """The item of a source system from which a connector has stored a file."""

    connector_id: str | None = Field(default=None, description="Null once the connector is removed.")
    id: str
    version: str
    url: str | None
    modified_at: datetime | None
    permissions: bool = Field(description="The source's permissions decide who may read the file.")


class FileView(Wire):
    id: str
    name: str
    status: FileStatus = Field(description="The status of the latest revision.")
    error: Failure | None
    progress: float = Field(description="The fraction of the latest revision that is embedded, from 0 to 1.")
    revision: str = Field(description="The latest revision.")
    live_revision: str | None = Field(description="The revision that search returns.")
    state_revision: str = Field(
        default="",
        description="Changes with `revision`, `name`, `metadata` and `enabled`. See `baseRevision`.",
    )
    size: int
    sha256: str = Field(description="The SHA-256 of the uploaded bytes, in hexadecimal.")
    media_type: str
    encoding: str | None = Field(
        default=None, description="The encoding specified for the latest revision, or null."
    )
    segments: int
    metadata: dict[str, FileMetadataValue]
    enabled: bool
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None
    purge_at: datetime | None = Field(
        default=None,
        description="When a deleted file will be purged, unless a hold or retention policy applies.",
    )
    edited: bool = Field(default=False, description="A user has edited the text of the latest revision.")
    synced: bool = Field(
        default=False, description="`citewell sync` has stored or found it, and may delete it."
    )
    warnings: list[FileWarning] = Field(default_factory=list)
    outdated: bool = Field(
        default=False, description="A newer parser is available for the latest revision. Reparse the file."
    )
    source: FileSource | None = None


class InFile(InBase):
    id: Id


class ListFiles(InBase, PageRequest):
    folder: Folder = ""
    recursive: bool = Field(default=True, description="Include the files of sub-folders.")
    query: str | None = Field(default=None, max_length=200, description="A substring of the name.")
    status: list[FileStatus] | None = None
    ids: list[Id] | None = Field(default=None, max_length=200)
    deleted: bool = Field(default=False, description="List deleted files instead; for editors.")
    outdated: bool = Field(
        default=False, description="List only files for which a newer parser is available."
    )


class PageInBase(InBase, PageRequest):
    pass


class ListFolders(PageInBase):
    folder: Folder = ""
    deleted: bool = Field(
        default=False, description="List the folders of deleted files instead; for editors."
    )


class FolderView(Wire):
    path: str
    files: int = Field(description="Includes sub-folders, like the other counts.")
    pending: int
    failed: int


class FileCounts(Wire):
    files: int
    pending: int
    ready: int
    failed: int
    outdated: int = 0
    segments: int
    size: int


class ChangeFile(InFile):
    name: FileName | None = Field(default=None, description="Moves the file, with its id and history.")
    metadata: Metadata | None = Field(default=None, description="Replaces all metadata.")
    enabled: bool | None = Field(default=None, description="A disabled file is kept, but never retrieved.")
    base_revision: Id | None = Field(
        default=None, description="The file's `stateRevision`. If it is outdated, nothing is changed."
    )
    inferred_move: bool = Field(
        default=False,
        description="`name` was inferred from equal content, so it may belong to another document. Revokes the "
        "grants that name the file, and disables it if new grantees would see text that its original lacks.",
    )


class GrantRevocations(Wire):
    revoked_grant_ids: list[str] = Field(
        default_factory=list, exclude_if=lambda ids: not ids, description="Omitted if no grant was revoked."
    )


class ChangedFile(FileView, GrantRevocations):
    pass


class Reparse(InFile):
    password: Password | None = Field(default=None, repr=False)
    encoding: Encoding | None = None
    discard_edits: bool = Field(default=False, description="Read the original even if its text was edited.")


class BulkAction(InBase):
    action: Literal[
        "RETRY",
        "REPARSE",
        "REPARSE_OUTDATED",
        "ENABLE",
        "DISABLE",
        "DELETE",
        "RESTORE",
        "PURGE",
        "MARK_SYNCED",
    ] = Field(
        description="RETRY takes only failed files; RESTORE and PURGE take only deleted ones. "
        "RESTORE of a folder undoes only the latest deletion in it."
    )
    file_ids: list[Id] | None = Field(default=None, max_length=10_000)
    folder: Folder | None = Field(default=None, description="An empty folder means the whole base.")
    revoke_grants: bool = Field(
        default=False,
        description="Also revokes the grants that name the changed files. If there are any, it needs the admin role.",
    )

    @model_validator(mode="after")
    def _validate_selection(self) -> Self:
        if (self.file_ids is None) == (self.folder is None):
            raise ValueError("give either fileIds or folder")
        return self


class BulkPreview(Wire):
    count: int = Field(description="The number of files that the action would change.")
    names: list[str] = Field(description="The first of their names.")


class BulkResult(GrantRevocations):
    changed: int
    skipped: list[str] = Field(
        default_factory=list,
        exclude_if=lambda names: not names,
        description="The files that were not restored because another file has their name. Omitted if empty.",
    )


_OWNING_SERVICE = ServiceName.KNOWLEDGE
# For operations that add or remove a file's vectors before they respond, or wait for a publish job.
_INDEXING_TIMEOUT_SECONDS = 600

LIST_FILES = Operation(
    _OWNING_SERVICE,
    "GET",
    FILES_PATH,
    ListFiles,
    Page[FileView],
    VIEWER,
    "List files by name",
    callers=(ServiceName.CONTROL, ServiceName.RUNTIME),
)
LIST_FOLDERS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/folders",
    ListFolders,
    Page[FolderView],
    VIEWER,
    "List a folder's sub-folders",
)
COUNT_FILES = Operation(
    _OWNING_SERVICE, "GET", f"{KB_PATH}/file-counts", InBase, FileCounts, VIEWER, "Count files by state"
)
GET_FILE = Operation(_OWNING_SERVICE, "GET", FILE_PATH, InFile, FileView, VIEWER, "Read a file's state")
CHANGE_FILE = Operation(
    _OWNING_SERVICE,
    "PATCH",
    FILE_PATH,
    ChangeFile,
    ChangedFile,
    EDITOR,
    "Move, label, disable or enable a file",
    "file.change",
    timeout=_INDEXING_TIMEOUT_SECONDS,
)
DELETE_FILE = Operation(
    _OWNING_SERVICE,
    "DELETE",
    FILE_PATH,
    InFile,
    Nothing,
    EDITOR,
    "Delete a file; it can be restored",
    "file.delete",
    204,
    timeout=_INDEXING_TIMEOUT_SECONDS,
)
RESTORE_FILE = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{FILE_PATH}/restore",
    InFile,
    FileView,
    EDITOR,
    "Restore a deleted file",
    "file.restore",
    timeout=_INDEXING_TIMEOUT_SECONDS,
)
PURGE_FILE = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{FILE_PATH}/purge",
    InFile,
    Nothing,
    EDITOR,
    "Delete a file permanently",
    "file.purge",
    204,
    timeout=_INDEXING_TIMEOUT_SECONDS,
)
REPARSE_FILE = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{FILE_PATH}/reparse",
    Reparse,
    FileView,
    EDITOR,
    "Retry a file, or parse it again with the base's current settings",
    "file.reparse",
    202,
)
PREVIEW_FILE_ACTION = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{KB_PATH}/file-action-previews",
    BulkAction,
    BulkPreview,
    EDITOR,
    "Count the files that an action would change",
)
ACT_ON_FILES = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{KB_PATH}/file-actions",
    BulkAction,
    BulkResult,
    EDITOR,
    "Apply one action to many files",
    "file.bulk",
    timeout=_INDEXING_TIMEOUT_SECONDS,
)
