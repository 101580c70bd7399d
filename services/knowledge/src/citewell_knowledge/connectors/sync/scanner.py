"""Lists cursors in the connector's thread, and collects the results into batches."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from citewell_contracts.file_import.formats import is_code_or_configuration
from citewell_contracts.knowledge.file_labels import is_ignored_name
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors.base import (
    AccessPolicy,
    CachedListing,
    Cursor,
    Identity,
    ListEntry,
    MemberReader,
    PermissionReader,
    SourceConfig,
    SourceItem,
)
from citewell_knowledge.connectors.sync.source import BATCH_SECONDS, RunInterrupted, SourceSession
from citewell_knowledge.ingestion.service import to_client_error, validate_file_name
from citewell_knowledge.models.connectors import ListingCursor
from citewell_knowledge.parsers.detection import check_file_name
from citewell_knowledge.parsers.errors import ParseError

_MAX_BATCH_ENTRIES = 500
# Clients render an item's URL as a link, so a scheme such as `javascript:` is dropped.
_URL_PREFIXES = ("http://", "https://", "smb://", "imap://")


def compute_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


@dataclass
class ListingBatch:
    """The results that one transaction stores."""

    # By the item's id. The policy is None if it is not read, or is unreadable.
    items: dict[str, tuple[SourceItem, AccessPolicy | None]] = field(default_factory=dict)
    new_cursors: list[Cursor] = field(default_factory=list)
    # The `cached_listing` of each finished cursor, by its digest.
    finished_cursors: dict[str, str | None] = field(default_factory=dict)
    members_by_group: dict[str, list[Identity]] = field(default_factory=dict)
    skipped_count: int = 0
    item_errors: list[tuple[str, Problem]] = field(default_factory=list)
    listing_errors: list[tuple[str, Problem]] = field(default_factory=list)
    interruption: RunInterrupted | None = None


def _is_excluded(config: SourceConfig, path: str) -> bool:
    return any(map(is_ignored_name, path.split("/"))) or any(
        fnmatchcase(path, pattern) for pattern in config.exclude
    )


def _is_selected(config: SourceConfig, path: str) -> bool:
    try:
        check_file_name(path)
    except ParseError:
        return False
    is_included = not config.include or any(fnmatchcase(path, pattern) for pattern in config.include)
    return is_included and not _is_excluded(config, path)


class Scanner:
    def __init__(self, source: SourceSession) -> None:
        self._source = source
        self._batch = ListingBatch()
        self._listed_group_ids: set[str] = set()

    def iter_batches(self, cursors: Sequence[ListingCursor]) -> Iterator[ListingBatch]:
        """List `cursors`. If the listing is interrupted, the last batch has the results so far and the cause."""
        deadline = time.monotonic() + BATCH_SECONDS
        try:
            for cursor in cursors:
                for _ in self._scan_cursor(cursor):
                    entry_count = len(self._batch.items) + len(self._batch.new_cursors)
                    if entry_count >= _MAX_BATCH_ENTRIES or time.monotonic() > deadline:
                        yield self._take_batch()
                        deadline = time.monotonic() + BATCH_SECONDS
        except RunInterrupted as interruption:
            self._batch.interruption = interruption
        yield self._take_batch()

    def _take_batch(self) -> ListingBatch:
        batch, self._batch = self._batch, ListingBatch()
        return batch

    def _scan_cursor(self, cursor: ListingCursor) -> Iterator[None]:
        """Add the entries of `cursor` to the current batch, and yield wherever a batch may end."""
        value, name = json.loads(cursor.value)
        cached_listing, skipped_count = cursor.cached_listing, 0
        try:
            for entry in self._source.connector.list_entries(value, json.loads(cached_listing or "null")):
                if isinstance(entry, CachedListing):
                    cached_listing = json.dumps(entry.value)
                else:
                    skipped_count += not self._add_entry(entry)
                yield
            self._source.record_success()
        except Exception as error:
            self._batch.listing_errors.append((name or "/", self._source.classify_error(error)))
        # Counted only now, because a resumed run lists an unfinished cursor again.
        self._batch.skipped_count += skipped_count
        self._batch.finished_cursors[cursor.digest] = cached_listing
        yield

    def _add_entry(self, entry: ListEntry) -> bool:
        """Add `entry` to the batch. Return False if it is skipped."""
        config = self._source.config
        if isinstance(entry, Cursor) and not (entry.name and _is_excluded(config, f"{entry.name}/")):
            self._batch.new_cursors.append(entry)
            return True
        if not isinstance(entry, SourceItem) or not _is_selected(config, entry.name):
            return False
        try:
            name = validate_file_name(entry.name)
        except Problem as problem:
            self._batch.item_errors.append((entry.name, problem))
            return True
        if entry.size == 0:
            # Left unlisted, so that the file of an emptied item is deleted under the checks for deletions.
            if is_code_or_configuration(name):
                return False
            self._batch.item_errors.append(
                (name, to_client_error(ParseError("EMPTY_FILE", "The file is empty.")))
            )
            return True
        policy = self._read_policy(entry) if self._source.reads_permissions else None
        url = entry.url if entry.url and entry.url.startswith(_URL_PREFIXES) else None
        self._batch.items[entry.id] = replace(entry, name=name, url=url), policy
        return True

    def _read_policy(self, item: SourceItem) -> AccessPolicy | None:
        connector = self._source.connector
        assert isinstance(connector, PermissionReader)
        try:
            policy = connector.read_permissions(item)
        except Exception as error:
            self._record_permission_error(item.name, error)
            return None
        self._source.record_success()
        if isinstance(connector, MemberReader):
            for identity, _ in (entry for entries in policy for entry in entries):
                if identity.kind == "GROUP" and identity.id not in self._listed_group_ids:
                    self._read_members(connector, identity)
        return policy

    def _read_members(self, connector: MemberReader, group: Identity) -> None:
        try:
            members = list(connector.list_members(group))
        except Exception as error:
            self._record_permission_error(f"group {group.name or group.id}", error)
            members = []
        self._batch.members_by_group[group.id] = members
        self._listed_group_ids.add(group.id)

    def _record_permission_error(self, name: str, error: Exception) -> None:
        problem = self._source.classify_error(error)
        detail = f"The permissions cannot be read, so they grant nobody. {problem.detail}"
        self._batch.item_errors.append((name, type(problem)(detail)))
