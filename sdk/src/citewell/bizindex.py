"""Synchronizes a business index with the records of a business system."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self, TypeVar

import httpx

from citewell.client import AsyncClient, Client
from citewell.planner import Plan, RequestBody, RequestPlanner, ResultT, Retries
from citewell.runners import AsyncPlanRunner, SyncPlanRunner, plan_method
from citewell_contracts.business import (
    SYNC_AUDIENCE,
    Batch,
    ItemStatus,
    ManifestRequest,
    Owner,
    RecordKey,
    Reference,
    Removal,
    group_audience,
    sign_body,
    user_audience,
)
from citewell_contracts.control.sync import SYNC_BATCH, SYNC_MANIFEST
from citewell_contracts.operations import AnyOperation

__all__ = [
    "AsyncBizIndex",
    "BizIndex",
    "ItemStatus",
    "Owner",
    "Reference",
    "Removal",
    "SyncReport",
    "group_audience",
    "user_audience",
]

_BATCH_SIZE = 500
ItemT = TypeVar("ItemT")
# Maps (resource_type, resource_id) to (version, digest).
_IndexManifest = dict[tuple[str, str], tuple[int, str]]


@dataclass
class SyncReport:
    # The status that the server returned for each item that was sent.
    items: list[tuple[RecordKey, ItemStatus]] = field(default_factory=list)
    # The number of unchanged references that a full sync did not send.
    skipped: int = 0

    @property
    def counts(self) -> Counter[ItemStatus]:
        return Counter(status for _, status in self.items)


class _SigningPlanner(RequestPlanner):
    """Authenticates each request with a token that signs its body."""

    def __init__(self, url: str, key_id: str, secret: str, retries: Retries) -> None:
        super().__init__(url, secret, 120, retries)
        self._key_id, self._secret = key_id, secret

    def _build_request(self, operation: AnyOperation, request: Any, body: RequestBody) -> httpx.Request:
        http_request = super()._build_request(operation, request, body)
        claims = {"iss": self._key_id, "path": operation.path}
        token = sign_body(self._secret, SYNC_AUDIENCE, http_request.content, claims)
        http_request.headers["authorization"] = f"Bearer {token}"
        return http_request


def _iter_batches(items: Iterable[ItemT]) -> Iterator[list[ItemT]]:
    iterator = iter(items)
    while batch := list(islice(iterator, _BATCH_SIZE)):
        yield batch


class _BaseBizIndex:
    def __init__(
        self, url: str, key_id: str, secret: str, *, retries: Retries | None = None, **http_options: Any
    ) -> None:
        """Authenticate with the sync key `key_id` and its `secret`. `http_options` are passed to httpx."""
        self._planner = _SigningPlanner(url, key_id, secret, retries or Retries())
        self._create_http_client(url, secret, http_options)

    def _create_http_client(self, url: str, secret: str, options: dict[str, Any]) -> None:
        """Create the connection pool."""

    @plan_method
    def upsert(self, /, references: Iterable[Reference]) -> Plan[SyncReport]:
        """Create or update `references`."""
        return self._send_items(references, SyncReport())

    @plan_method
    def remove(self, /, removals: Iterable[Removal]) -> Plan[SyncReport]:
        """Remove the references that `removals` identify."""
        return self._send_items(removals, SyncReport())

    @plan_method
    def full_sync(
        self, /, references: Iterable[Reference], resource_type: str | None = None
    ) -> Plan[SyncReport]:
        """Send the changed `references`, then remove the indexed references that are not among them.

        If iterating over `references` raises, nothing is removed. With `resource_type`, only references of
        that type can be removed.
        """
        unmatched_entries = yield from self._fetch_manifest(resource_type)
        report = SyncReport()

        def iter_changed_references() -> Iterator[Reference]:
            for reference in references:
                entry = unmatched_entries.pop((reference.resource_type, reference.resource_id), None)
                if entry == (reference.version, reference.digest()):
                    report.skipped += 1
                else:
                    yield reference

        yield from self._send_items(iter_changed_references(), report)
        # A removal carries the manifest's version, so it does not remove a record that was updated since.
        removals = (
            Removal(resource_type=entry_type, resource_id=entry_id, version=version, missing=True)
            for (entry_type, entry_id), (version, _) in unmatched_entries.items()
        )
        return (yield from self._send_items(removals, report))

    def _fetch_manifest(self, resource_type: str | None) -> Plan[_IndexManifest]:
        manifest: _IndexManifest = {}
        request = ManifestRequest(resource_type=resource_type)
        while True:
            page = yield from self._planner.call_operation(SYNC_MANIFEST, request, repeatable=True)
            for entry_type, entry_id, version, digest in page.items:
                manifest[entry_type, entry_id] = (version, digest)
            if not page.next_cursor:
                return manifest
            request.cursor = page.next_cursor

    def _send_items(self, items: Iterable[Reference | Removal], report: SyncReport) -> Plan[SyncReport]:
        for chunk in _iter_batches(items):
            batch = Batch(
                upserts=[item for item in chunk if isinstance(item, Reference)],
                removals=[item for item in chunk if isinstance(item, Removal)],
            )
            result = yield from self._planner.call_operation(SYNC_BATCH, batch, repeatable=True)
            report.items += zip(
                [*batch.upserts, *batch.removals], result.upserts + result.removals, strict=True
            )
        return report


class BizIndex(_BaseBizIndex, SyncPlanRunner):
    """The synchronous client of one business index."""

    def _create_http_client(self, url: str, secret: str, options: dict[str, Any]) -> None:
        self._client = Client(url, secret, **options)

    def run_plan(self, plan: Plan[ResultT]) -> ResultT:
        return self._client.run_plan(plan)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()


class AsyncBizIndex(_BaseBizIndex, AsyncPlanRunner):
    """The asyncio client of one business index. It has the methods of `BizIndex`, as coroutines."""

    def _create_http_client(self, url: str, secret: str, options: dict[str, Any]) -> None:
        self._client = AsyncClient(url, secret, **options)

    async def run_plan(self, plan: Plan[ResultT]) -> ResultT:
        return await self._client.run_plan(plan)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()
