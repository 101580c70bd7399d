"""Locks and checks for transactions that write or delete a person's data."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from datetime import datetime

from sqlalchemy import func, or_, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.retention.models import ErasureFence, Hold
from citewell_contracts.problems import PersonErased, UnderHold


def format_person_target(principal_key: str) -> str:
    return f"person:{principal_key}"


def format_conversation_target(conversation_id: str) -> str:
    return f"conversation:{conversation_id}"


def format_base_target(base_id: str) -> str:
    return f"base:{base_id}"


async def lock_targets(session: AsyncSession, *targets: str, exclusive: bool = False) -> None:
    """Take a transaction-level advisory lock on each of `targets`.

    Checks take shared locks. Placing a hold or a fence takes an `exclusive` one, and so waits for them.
    """
    lock = func.pg_advisory_xact_lock if exclusive else func.pg_advisory_xact_lock_shared
    await session.execute(select(*(lock(func.hashtextextended(target, 0)) for target in sorted(targets))))


async def lock_memory_owner(session: AsyncSession, owner_key: str) -> None:
    """Serialize the writes to one owner's memories until the transaction ends."""
    await lock_targets(session, f"memories:{owner_key}", exclusive=True)


@asynccontextmanager
async def lock_owner_transaction(context: CallerContext, owner_key: str) -> AsyncIterator[AsyncSession]:
    """Begin a transaction that holds `lock_memory_owner`. Raise `PersonErased` if the owner was erased."""
    async with context.db.begin_transaction() as session:
        await ensure_not_erased(session, owner_key, context.caller.began_at)
        await lock_memory_owner(session, owner_key)
        yield session


async def lock_holds(session: AsyncSession, *, exclusive: bool = False) -> None:
    """Block changes to holds until the transaction ends. The lock is global, as a bulk delete has many targets."""
    await lock_targets(session, "holds", exclusive=exclusive)


async def is_held(session: AsyncSession, *targets: str, created_at: datetime | None = None) -> bool:
    """Return whether any of `targets` is held. Without `created_at`, any minimum retention counts as a hold."""
    await lock_holds(session)
    age = func.extract("epoch", func.now() - created_at) if created_at else 0
    is_in_force = or_(Hold.min_seconds.is_(None), Hold.min_seconds > age)
    return bool(await session.scalar(select(Hold.id).where(Hold.target.in_(targets), is_in_force).limit(1)))


async def ensure_not_held(session: AsyncSession, *targets: str, created_at: datetime | None = None) -> None:
    if await is_held(session, *targets, created_at=created_at):
        raise build_under_hold_error()


def build_under_hold_error() -> UnderHold:
    return UnderHold("A legal hold or retention policy applies to this data. Retry after it is released.")


async def find_erased_principals(
    session: AsyncSession, principal_keys: Iterable[str], began_at: float
) -> set[str]:
    """Return those of `principal_keys` that were erased at or after `began_at` (`Caller.began_at`)."""
    keys = {format_person_target(key): key for key in principal_keys}
    if not keys:
        return set()
    await lock_targets(session, *keys)
    statement = select(ErasureFence.target).where(
        ErasureFence.target.in_(keys), ErasureFence.erased_at >= began_at
    )
    return {keys[target] for target in await session.scalars(statement)}


async def is_erased(session: AsyncSession, principal_key: str, began_at: float) -> bool:
    return bool(await find_erased_principals(session, [principal_key], began_at))


async def ensure_not_erased(session: AsyncSession, principal_key: str, began_at: float) -> None:
    if await is_erased(session, principal_key, began_at):
        raise PersonErased("This person's data was erased while the request ran, so nothing was stored.")
