"""Executes due deletion intents, each in its own transaction and under its row lock."""

import asyncio
from datetime import timedelta

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.retention.guards import is_held
from citewell_contracts.backoff import compute_backoff
from citewell_knowledge.garbage_collection import repository
from citewell_knowledge.models.garbage_collection import DeletionIntent, DeletionState, DeletionTargetKind
from citewell_knowledge.storage.blobs import BlobStore, get_object_key
from citewell_knowledge.storage.store import ObjectLocked, ObjectStoreError

_DEFAULT_MAX_BACKOFF = timedelta(minutes=10)
_MAX_BACKOFF_BY_STATE = {DeletionState.UNCERTAIN: timedelta(days=7), DeletionState.LOCKED: timedelta(days=1)}


class _DeletionDeferred(Exception):
    """The intent cannot be completed now, and is retried with backoff."""

    def __init__(self, state: DeletionState, detail: str) -> None:
        self.state, self.detail = state, detail


async def process_due_intents(app: AppContext) -> None:
    """Execute intents until none is due, or until a backup pauses garbage collection."""
    while True:
        async with app.db.begin_transaction() as session:
            intent = await repository.lock_next_due_intent(session)
            if not intent or not await repository.try_lock_garbage_collection(session):
                return
            try:
                if intent.kind == DeletionTargetKind.COLLECTION:
                    await _drop_collection(session, intent.target)
                else:
                    await _delete_object(session, app.get_singleton(BlobStore), intent)
                await session.delete(intent)
            except _DeletionDeferred as deferral:
                _defer_intent(intent, deferral.state, deferral.detail)


def _defer_intent(intent: DeletionIntent, state: DeletionState, detail: str) -> None:
    intent.state, intent.detail = state, detail
    intent.attempts += 1
    max_backoff = _MAX_BACKOFF_BY_STATE.get(state, _DEFAULT_MAX_BACKOFF)
    delay_seconds = compute_backoff(intent.attempts, 1, max_backoff.total_seconds())
    repository.schedule_intent(intent, timedelta(seconds=delay_seconds))


async def _drop_collection(session: AsyncSession, collection_id: str) -> None:
    if await repository.is_collection_referenced(session, collection_id):
        raise _DeletionDeferred(DeletionState.IN_USE, "A corpus references the collection.")
    if not await repository.try_drop_collection(session, collection_id):
        raise _DeletionDeferred(DeletionState.IN_USE, "A transaction is still using the collection's table.")


async def _delete_object(session: AsyncSession, blob_store: BlobStore, intent: DeletionIntent) -> None:
    if intent.store != blob_store.identity:
        raise _DeletionDeferred(
            DeletionState.FAILING, "The object is not in the store that this worker uses."
        )
    if await repository.has_blob(session, intent.target):
        raise _DeletionDeferred(DeletionState.IN_USE, "A file references the object.")
    if intent.hold_target and await is_held(session, intent.hold_target, created_at=intent.written_at):
        raise _DeletionDeferred(DeletionState.HELD, "A legal hold or retention policy applies to the object.")
    try:
        await asyncio.to_thread(blob_store.store.purge_object, get_object_key(intent.target))
    except ObjectStoreError as error:
        state = DeletionState.LOCKED if isinstance(error, ObjectLocked) else DeletionState.FAILING
        raise _DeletionDeferred(state, str(error)) from error
    if intent.uncertain:
        raise _DeletionDeferred(
            DeletionState.UNCERTAIN,
            "The object does not exist now, but an unconfirmed write may still create it.",
        )
