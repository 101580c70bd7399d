"""The first phase of a run, which records every item of the source with its version and permissions."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import case, delete, exists, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert

from citewell_contracts.knowledge.connectors import ListingIncomplete, RunPhase, SourceUnavailable
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors.base import Cursor
from citewell_knowledge.connectors.sync import permissions
from citewell_knowledge.connectors.sync.scanner import ListingBatch, Scanner, compute_digest
from citewell_knowledge.connectors.sync.source import SourceSession
from citewell_knowledge.connectors.sync.state import LockedRun, RunJob, begin_run_transaction, sanitize_text
from citewell_knowledge.models.connectors import ListingCursor, RunError, TrackedItem

_CURSORS_PER_QUERY = 50
_LISTED_COLUMNS = ("name", "version", "url", "modified_at", "size", "listed_run_id", "policy_id")


async def list_source(job: RunJob, source: SourceSession) -> None:
    """List the run's pending cursors until none is left."""
    scanner = Scanner(source)
    async with begin_run_transaction(job) as locked:
        # The previous run may have failed before its imports finished.
        await permissions.clear_previous_policies(locked)
        await _add_cursors(locked, [Cursor(None)])
    while True:
        async with begin_run_transaction(job) as locked:
            cursors = await _list_pending_cursors(locked)
            if not cursors:
                await _finish_listing(locked)
                return
        source.check_time_slice()
        batches = scanner.iter_batches(cursors)
        while batch := await source.run_blocking(next, batches, None):
            async with begin_run_transaction(job) as locked:
                await _store_batch(locked, batch, source.config.get_cursor_limit())
            if batch.interruption:
                raise batch.interruption


async def _list_pending_cursors(locked: LockedRun) -> Sequence[ListingCursor]:
    statement = select(ListingCursor).where(ListingCursor.run_id == locked.run.id, ListingCursor.is_pending)
    return (
        await locked.session.scalars(statement.order_by(ListingCursor.digest).limit(_CURSORS_PER_QUERY))
    ).all()


async def _store_batch(locked: LockedRun, batch: ListingBatch, cursor_limit: int | None) -> None:
    session, run = locked.session, locked.run
    await _upsert_items(locked, batch)
    await permissions.store_members(locked, batch.members_by_group)
    if added_digests := await _add_cursors(locked, batch.new_cursors):
        await _enforce_cursor_limit(locked, added_digests, cursor_limit)
    finished_rows = [
        {"connector_id": run.connector_id, "digest": digest, "cached_listing": value, "is_pending": False}
        for digest, value in batch.finished_cursors.items()
    ]
    await session.execute(update(ListingCursor), finished_rows)
    run.increment_counts(skipped=batch.skipped_count)
    locked.record_errors(batch.item_errors)
    for name, problem in batch.listing_errors:
        _record_listing_error(locked, name, problem)


def _record_listing_error(locked: LockedRun, name: str, problem: Problem) -> None:
    locked.record_errors([(name, problem)])
    if not locked.run.error_code:
        locked.run.error_code = problem.code
        locked.run.error_detail = sanitize_text(
            f"Nothing was deleted, because {name!r} could not be listed: {problem.detail}"
        )


async def _add_cursors(locked: LockedRun, cursors: Iterable[Cursor]) -> Sequence[str]:
    """Make those of `cursors` pending that this run has not found before, and return their digests."""
    shared_values = {"connector_id": locked.connector.id, "run_id": locked.run.id, "is_pending": True}
    values_by_digest = {compute_digest(cursor.value): json.dumps(cursor) for cursor in cursors}
    if not values_by_digest:
        return []
    statement = insert(ListingCursor)
    upsert = statement.on_conflict_do_update(
        index_elements=[ListingCursor.connector_id, ListingCursor.digest],
        set_={name: statement.excluded[name] for name in ("value", "run_id", "is_pending")},
        where=ListingCursor.run_id != statement.excluded.run_id,
    )
    rows = [shared_values | {"digest": digest, "value": value} for digest, value in values_by_digest.items()]
    return (await locked.session.scalars(upsert.returning(ListingCursor.digest), rows)).all()


async def _enforce_cursor_limit(locked: LockedRun, added_digests: Sequence[str], limit: int | None) -> None:
    """Remove the newly added cursors that exceed `limit`, and mark the listing as incomplete."""
    if limit is None:
        return
    is_in_run = (ListingCursor.connector_id == locked.connector.id) & (ListingCursor.run_id == locked.run.id)
    # The first cursor only leads to the configured URL, so it does not count.
    excess_count = (await locked.session.scalar(select(func.count()).where(is_in_run)) or 0) - 1 - limit
    if excess_count > 0:
        await locked.session.execute(
            delete(ListingCursor).where(is_in_run, ListingCursor.digest.in_(added_digests[-excess_count:]))
        )
        if not locked.run.error_code:
            problem = ListingIncomplete(
                f"The source has more than `maxPages` ({limit}) pages. Raise the limit."
            )
            _record_listing_error(locked, "/", problem)


async def _upsert_items(locked: LockedRun, batch: ListingBatch) -> None:
    """Record the batch's items, and mark those as pending that differ from their file."""
    if not batch.items:
        return
    policy_ids = await permissions.store_policies(locked, [policy for _, policy in batch.items.values()])
    shared_values = {"connector_id": locked.connector.id, "listed_run_id": locked.run.id, "is_pending": True}
    rows: list[dict[str, Any]] = [
        {
            **shared_values,
            "digest": compute_digest(item.id),
            "source_id": item.id,
            "name": item.name,
            "version": item.version,
            "url": item.url,
            "modified_at": item.modified_at,
            "size": item.size,
            "policy_id": policy_id,
        }
        for (item, _), policy_id in zip(batch.items.values(), policy_ids, strict=True)
    ]
    statement = insert(TrackedItem)
    listed = statement.excluded
    has_changed = or_(
        TrackedItem.is_pending,
        TrackedItem.stored_version.is_distinct_from(listed.version),
        TrackedItem.stored_name.is_distinct_from(listed.name),
        TrackedItem.url.is_distinct_from(listed.url),
        TrackedItem.modified_at.is_distinct_from(listed.modified_at),
    )
    has_outdated_content = TrackedItem.file_id.is_not(None) & TrackedItem.stored_version.is_distinct_from(
        listed.version
    )
    # No policy has the empty id, so content whose permissions were unreadable stays closed.
    previous_policy_id = func.coalesce(
        TrackedItem.previous_policy_id, case((has_outdated_content, func.coalesce(TrackedItem.policy_id, "")))
    )
    upsert = statement.on_conflict_do_update(
        index_elements=[TrackedItem.connector_id, TrackedItem.digest],
        set_={name: listed[name] for name in _LISTED_COLUMNS}
        | {"is_pending": has_changed, "listed_at": func.now(), "previous_policy_id": previous_policy_id},
        # A resumed run lists some items again, and must not count them twice.
        where=TrackedItem.listed_run_id != listed.listed_run_id,
    )
    result = await locked.session.scalars(
        upsert.returning(TrackedItem.is_pending).execution_options(render_nulls=True), rows
    )
    pending_flags = result.all()
    locked.run.increment_counts(listed=len(pending_flags), pending=sum(pending_flags))


async def _finish_listing(locked: LockedRun) -> None:
    session, run = locked.session, locked.run
    is_unlisted = (TrackedItem.connector_id == run.connector_id) & (TrackedItem.listed_run_id != run.id)
    await session.execute(
        update(TrackedItem).where(is_unlisted, TrackedItem.is_pending).values(is_pending=False)
    )
    # Unless an outage explains it, an item may be unlisted because its permissions now exclude the account.
    has_outage = exists().where(RunError.run_id == run.id, RunError.code == SourceUnavailable.code)
    await session.execute(
        update(TrackedItem)
        .where(is_unlisted, TrackedItem.policy_id.is_not(None), ~has_outage)
        .values(policy_id=None)
    )
    await session.execute(
        delete(TrackedItem).where(is_unlisted, TrackedItem.is_deleted, TrackedItem.file_id.is_(None))
    )
    if not run.error_code:
        await session.execute(
            delete(ListingCursor)
            .filter_by(connector_id=run.connector_id)
            .where(ListingCursor.run_id != run.id)
        )
    if locked.connector.reads_permissions:
        await permissions.delete_unused_permissions(locked)
    run.phase = RunPhase.FETCHING
