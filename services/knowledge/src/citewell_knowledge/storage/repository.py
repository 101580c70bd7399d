"""Queries that delete blobs, and that create and cancel deletion intents."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_knowledge.models.garbage_collection import DeletionIntent, DeletionState, DeletionTargetKind
from citewell_knowledge.models.storage import Blob

# A search that loaded its corpus just before a collection switch may still query the old table.
_SEARCH_GRACE_PERIOD = timedelta(seconds=5)
# An object is deleted unless a `blob` row references it within this time after its write starts.
_WRITE_TIMEOUT = timedelta(hours=1)


async def schedule_collection_deletion(session: AsyncSession, collection_id: str) -> None:
    due_at = func.clock_timestamp() + _SEARCH_GRACE_PERIOD
    await session.execute(
        insert(DeletionIntent).values(kind=DeletionTargetKind.COLLECTION, target=collection_id, due_at=due_at)
    )


async def delete_blob_rows(
    session: AsyncSession, condition: ColumnElement[bool], store_identity: str, hold_target: str | None
) -> None:
    """Delete the blobs that match `condition`, and create a deletion intent for each one that is not inline."""
    statement = delete(Blob).where(condition).returning(Blob.id, Blob.created_at, Blob.content.is_(None))
    rows = await (await session.connection()).execute(statement)
    intents = [
        {"target": blob_id, "written_at": created_at}
        for blob_id, created_at, has_object in rows
        if has_object
    ]
    if intents:
        insert_statement = insert(DeletionIntent).values(
            kind=DeletionTargetKind.OBJECT, store=store_identity, hold_target=hold_target, due_at=func.now()
        )
        await session.execute(insert_statement, intents)


def add_write_intent(session: AsyncSession, blob_id: str, store_identity: str) -> None:
    """Add the deletion intent that must be committed before the object of `blob_id` is written."""
    session.add(
        DeletionIntent(
            id=blob_id,
            kind=DeletionTargetKind.OBJECT,
            target=blob_id,
            store=store_identity,
            uncertain=True,
            state=DeletionState.UNCERTAIN,
            due_at=func.now() + _WRITE_TIMEOUT,
        )
    )


async def cancel_write_intents(session: AsyncSession, blob_ids: Collection[str]) -> set[str]:
    """Delete the intents of `blob_ids` that have never been due, and return their ids."""
    # The garbage collector only processes due intents, so the objects of these intents still exist.
    statement = delete(DeletionIntent).where(
        DeletionIntent.id.in_(blob_ids),
        DeletionIntent.attempts == 0,
        DeletionIntent.due_at > func.clock_timestamp(),
    )
    return set(await session.scalars(statement.returning(DeletionIntent.id)))


async def mark_write_intents_due(session: AsyncSession, blob_ids: Collection[str]) -> None:
    """Make the remaining intents of the confirmed writes `blob_ids` due immediately."""
    statement = update(DeletionIntent).where(DeletionIntent.id.in_(blob_ids))
    await session.execute(statement.values(uncertain=False, state=DeletionState.DUE, due_at=func.now()))


async def count_intents_in_other_stores(session: AsyncSession, store_identity: str) -> int:
    return await session.scalar(select(func.count()).where(DeletionIntent.store != store_identity)) or 0
