"""Queries for deletion intents, and for the blobs and collections that they target."""

from datetime import timedelta

from sqlalchemy import delete, func, or_, select, text
from sqlalchemy.exc import OperationalError
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.knowledge.upkeep import IntentView
from citewell_contracts.maintenance import GARBAGE_COLLECTION_LOCK
from citewell_contracts.wire import Page, PageRequest
from citewell_knowledge.index.layout import get_vector_table_name
from citewell_knowledge.models.garbage_collection import DeletionIntent
from citewell_knowledge.models.index import Collection, Corpus
from citewell_knowledge.models.storage import Blob


async def list_intents(session: AsyncSession, request: PageRequest) -> Page[IntentView]:
    return await paginate_query(
        session, select(DeletionIntent), DeletionIntent.id, request, IntentView.model_validate
    )


async def lock_intent(session: AsyncSession, intent_id: str) -> DeletionIntent | None:
    return await session.get(DeletionIntent, intent_id, with_for_update=True)


async def lock_next_due_intent(session: AsyncSession) -> DeletionIntent | None:
    """Lock and return the earliest due intent that no other transaction has locked."""
    statement = (
        select(DeletionIntent).where(DeletionIntent.due_at <= func.now()).order_by(DeletionIntent.due_at)
    )
    intent: DeletionIntent | None = await session.scalar(statement.limit(1).with_for_update(skip_locked=True))
    return intent


async def try_lock_garbage_collection(session: AsyncSession) -> bool:
    """Acquire the shared advisory lock for this transaction. Return False while a backup holds it exclusively."""
    return bool(
        await session.scalar(
            select(func.pg_try_advisory_xact_lock_shared(func.hashtext(GARBAGE_COLLECTION_LOCK)))
        )
    )


def schedule_intent(intent: DeletionIntent, delay: timedelta | None = None) -> None:
    """Set `due_at` to the database's current time plus `delay`."""
    intent.due_at = func.now() if delay is None else func.now() + delay


async def has_blob(session: AsyncSession, blob_id: str) -> bool:
    return await session.scalar(select(Blob.id).where(Blob.id == blob_id)) is not None


async def is_collection_referenced(session: AsyncSession, collection_id: str) -> bool:
    condition = or_(Corpus.collection_id == collection_id, Corpus.next_collection_id == collection_id)
    return await session.scalar(select(Corpus.id).where(condition).limit(1)) is not None


async def try_drop_collection(session: AsyncSession, collection_id: str) -> bool:
    """Delete the collection's row and vector table. Return False if a lock is not acquired within 2 seconds."""
    try:
        async with session.begin_nested():
            await session.execute(text("SET LOCAL lock_timeout = '2s'"))
            # Delete the row first, because an indexing job creates the table only while it locks this row.
            await session.execute(delete(Collection).where(Collection.id == collection_id))
            await session.execute(text(f"DROP TABLE IF EXISTS {get_vector_table_name(collection_id)}"))
    except OperationalError:
        return False
    return True
