"""The second phase of a run, which downloads the pending items."""

import time
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from sqlalchemy import select

from citewell_contracts.file_import.selection import CREDENTIAL_FILE, find_skip_reason
from citewell_contracts.knowledge.connectors import RunPhase
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors.sync import permissions
from citewell_knowledge.connectors.sync.source import (
    BATCH_SECONDS,
    RunInterrupted,
    SourceSession,
    to_source_item,
)
from citewell_knowledge.connectors.sync.state import RunJob, begin_run_transaction
from citewell_knowledge.connectors.sync.storing import FetchResult, store_results
from citewell_knowledge.connectors.sync.verification import verify_permissions
from citewell_knowledge.ingestion.service import inspect_original, to_client_error
from citewell_knowledge.models.connectors import TrackedItem
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.storage.blobs import BlobStore
from citewell_knowledge.storage.temp_directories import TempDirectoryManager

_MAX_BATCH_ITEMS = 64


async def fetch_pending_items(job: RunJob, source: SourceSession) -> None:
    verification_seconds = 0.0
    while True:
        async with begin_run_transaction(job) as locked:
            statement = (
                select(TrackedItem).filter_by(connector_id=locked.connector.id).where(TrackedItem.is_pending)
            )
            items = (
                await locked.session.scalars(statement.order_by(TrackedItem.name).limit(_MAX_BATCH_ITEMS))
            ).all()
            if not items:
                locked.run.phase = RunPhase.DELETING
                return
        source.check_time_slice()
        # Each batch reads groups and inherited permissions again. If that is slow, longer batches amortize it.
        verification_seconds = await _fetch_batch(
            job, source, items, max(BATCH_SECONDS, verification_seconds)
        )


async def _fetch_batch(
    job: RunJob, source: SourceSession, items: Sequence[TrackedItem], max_seconds: float
) -> float:
    """Download as many of `items` as `max_seconds` allows, and store them in one transaction.

    Return the seconds that the verification of their permissions took.
    """
    results, interruption, deadline = [], None, time.monotonic() + max_seconds
    with job.app.get_singleton(TempDirectoryManager).create_directory() as temp_directory:
        async with job.app.get_singleton(BlobStore).open_writer() as writer:
            for item in items:
                result = FetchResult(item.digest)
                if _needs_content(item):
                    try:
                        result = await source.run_blocking(
                            _fetch_item, source, item, temp_directory / item.digest
                        )
                    except RunInterrupted as error:
                        interruption = error
                        break
                if result.original:
                    result.blob = await writer.write_blob(result.original.path)
                results.append(result)
                if time.monotonic() > deadline:
                    break
            started_at = time.monotonic()
            await _verify_downloads(job, source, items, results)
            verification_seconds = time.monotonic() - started_at
            async with begin_run_transaction(job) as locked:
                await store_results(locked, writer, results)
    if interruption:
        raise interruption
    return verification_seconds


async def _verify_downloads(
    job: RunJob, source: SourceSession, items: Sequence[TrackedItem], results: Sequence[FetchResult]
) -> None:
    """Ensure that no content in `results` is stored under permissions that were read only before its download."""
    # An item without a policy has no source permissions, or grants nobody until a later run has read them.
    pairs = zip(items, results, strict=False)
    if not (downloads := [(item, result) for item, result in pairs if result.original and item.policy_id]):
        return
    async with begin_run_transaction(job) as locked:
        group_ids = await permissions.list_nonempty_group_ids(locked)
    if member_ids_by_group := await source.run_blocking(verify_permissions, source, downloads, group_ids):
        async with begin_run_transaction(job) as locked:
            await permissions.delete_former_members(locked, member_ids_by_group)


def _needs_content(item: TrackedItem) -> bool:
    if item.stored_version != item.version:
        return True
    # Content that was rejected may be accepted under another extension.
    return (
        bool(item.error_code)
        and PurePosixPath(item.stored_name or "").suffix != PurePosixPath(item.name).suffix
    )


def _fetch_item(source: SourceSession, item: TrackedItem, path: Path) -> FetchResult:
    try:
        limits.FILE_MEGABYTES.check_value((item.size or 0) / limits.MB)
        with path.open("wb") as file:
            for chunk in source.connector.fetch_content(to_source_item(item)):
                file.write(chunk)
                limits.FILE_MEGABYTES.check_value(file.tell() / limits.MB)
    except ParseError as error:
        return FetchResult(item.digest, problem=to_client_error(error), is_rejected=True)
    except Exception as error:
        return FetchResult(item.digest, problem=source.classify_error(error))
    source.record_success()
    if reason := find_skip_reason(item.name, path):
        # Empty and binary files are normal among source code, unless an earlier version is still searchable.
        is_reported = reason.code == CREDENTIAL_FILE or item.file_id is not None
        refusal = to_client_error(ParseError(*reason)) if is_reported else None
        return FetchResult(item.digest, problem=refusal, is_rejected=True)
    try:
        return FetchResult(item.digest, original=inspect_original(item.name, path))
    except Problem as problem:
        return FetchResult(item.digest, problem=problem, is_rejected=True)
