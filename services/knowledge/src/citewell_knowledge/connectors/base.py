"""The `Connector` protocol, and the values that its implementations exchange with a run."""

import re
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, NamedTuple, Protocol, runtime_checkable

from pydantic import Field, StringConstraints

from citewell_contracts.knowledge.connectors import SourceUnavailable
from citewell_contracts.wire import Input
from citewell_knowledge.connectors.guard import AccessGuard

ConfigText = Annotated[str, StringConstraints(min_length=1, max_length=2000)]
SecretText = Annotated[str, StringConstraints(min_length=1, max_length=10_000)]
HostName = Annotated[str, StringConstraints(pattern=r"^[\w.:-]+$", max_length=253)]
Port = Annotated[int, Field(ge=1, le=65_535)]

# The timeout of each network operation.
TIMEOUT_SECONDS = 60
_MAX_NAME_BYTES = 160
_UNUSABLE_NAME_PATTERN = re.compile(r"[/\\\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


def sanitize_name(title: str) -> str:
    """Convert the title of a page or a message to one component of a path, which is not hidden."""
    name = _UNUSABLE_NAME_PATTERN.sub(" ", title).lstrip(". ")
    return name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").rstrip()


def sanitize_file_name(name: str) -> str:
    """Apply `sanitize_name` without truncating the extension."""
    extension = sanitize_name(PurePosixPath(name).suffix)
    return f"{sanitize_name(name.rpartition('.')[0])}.{extension}" if extension else sanitize_name(name)


def has_expired(timestamp: str | None) -> bool:
    return timestamp is not None and datetime.fromisoformat(timestamp) <= datetime.now(UTC)


class SourceConfig(Input):
    """The base class of a type's `config`. The patterns are matched against an item's path in the source."""

    include: list[ConfigText] = Field(default_factory=list, max_length=100)
    exclude: list[ConfigText] = Field(default_factory=list, max_length=100)

    @abstractmethod
    def check_target(self, guard: AccessGuard) -> None:
        """Raise a `Problem` if `guard` forbids the configured directory or server."""

    def get_cursor_limit(self) -> int | None:
        """Return how many cursors a run may list. A listing that has more is incomplete."""
        return None


class PasswordCredentials(Input):
    username: ConfigText
    password: SecretText


@dataclass(frozen=True, slots=True)
class SourceItem:
    """A document in the source."""

    # Unique in the source. If a path serves as the id, a run detects renames by content.
    id: str
    # A relative path whose extension selects the parser.
    name: str
    # Changes whenever the content changes.
    version: str
    url: str | None = None
    modified_at: datetime | None = None
    size: int | None = None


class Cursor(NamedTuple):
    """A further part of the source to list. `value` is JSON. A run lists each distinct value once."""

    value: Any
    # Identifies the part in an error report.
    name: str = ""


class CachedListing(NamedTuple):
    """JSON that the next run passes back with the current cursor, such as an ETag and the links of a page."""

    value: Any


class SkippedItem(NamedTuple):
    """An entry that is not a document, such as a symbolic link."""

    name: str


ListEntry = SourceItem | Cursor | CachedListing | SkippedItem


@dataclass(frozen=True, slots=True)
class Identity:
    """A user or a group of the source."""

    id: str
    kind: Literal["USER", "GROUP", "UNKNOWN"] = "UNKNOWN"
    name: str | None = None
    # Set only if the source's administrators control the address.
    email: str | None = None
    # A globally unique id in the organisation's directory, which SCIM or OpenID may also report.
    directory_id: str | None = None


class AccessControlEntry(NamedTuple):
    identity: Identity
    is_allowed: bool = True


# A reader must pass every list. In each list, the first entry that includes the reader decides.
AccessPolicy = Sequence[Sequence[AccessControlEntry]]


class Connector(Protocol):
    """Reads one source with blocking calls. A failure raises `SourceError`, and never looks like an empty result."""

    def list_entries(self, cursor: Any, cached_listing: Any) -> Iterator[ListEntry]:
        """List the part `cursor` of the source. The first cursor of a run is None."""

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        """Yield the content of `item`, which another instance may have listed."""


@runtime_checkable
class PermissionReader(Protocol):
    """The further method of a connector whose source has permissions."""

    def read_permissions(self, item: SourceItem) -> AccessPolicy:
        """Return the effective permissions of `item`, which `list_entries` has just yielded or which was fetched."""


@runtime_checkable
class PermissionCache(Protocol):
    """The further method of a `PermissionReader` that reuses earlier responses."""

    def clear_permission_cache(self) -> None:
        """Discard the cached permissions and item locations. A run calls this after it has fetched content."""


@runtime_checkable
class MemberReader(Protocol):
    """The further method of a connector whose source reveals the members of its groups."""

    def list_members(self, group: Identity) -> Iterable[Identity]:
        """List the users in `group`, including those in nested groups."""


@dataclass(frozen=True)
class ConnectorEnvironment:
    guard: AccessGuard
    temp_directory: Path
    # Closes the connector's connections when it is no longer used.
    exit_stack: ExitStack
    # Set when the worker stops, which ends any wait.
    stop_event: threading.Event = field(default_factory=threading.Event)

    def pause_thread(self, seconds: float) -> None:
        if self.stop_event.wait(seconds):
            raise SourceUnavailable("The worker is stopping.")


class ConnectorType(NamedTuple):
    config_type: type[SourceConfig]
    credentials_type: type[Input]
    # Takes the config, the credentials and a `ConnectorEnvironment`.
    connector_class: Callable[[Any, Any, ConnectorEnvironment], Connector]

    @property
    def can_read_permissions(self) -> bool:
        return isinstance(self.connector_class, PermissionReader)
