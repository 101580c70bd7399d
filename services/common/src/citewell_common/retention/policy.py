"""Holds, retention policies and erasures as SQL conditions, for statements that affect many rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from sqlalchemy import (
    ColumnElement,
    ScalarSelect,
    SQLColumnExpression,
    and_,
    delete,
    exists,
    func,
    literal,
    or_,
    select,
)
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import DeclarativeBase, InstrumentedAttribute

from citewell_common.context import AppContext
from citewell_common.retention.guards import (
    build_under_hold_error,
    format_base_target,
    format_conversation_target,
    format_person_target,
    lock_holds,
)
from citewell_common.retention.models import ErasureFence, Hold
from citewell_contracts.access import Principal
from citewell_contracts.retention import ErasureCounts

Condition = ColumnElement[bool]


@dataclass(frozen=True)
class Erasure:
    """An erasure of one person. Its fence is committed, and the eraser's transaction holds `lock_holds`."""

    app: AppContext
    principals: list[Principal]
    fenced_at: datetime

    @property
    def principal_keys(self) -> list[str]:
        return [principal.key for principal in self.principals]


@dataclass(frozen=True, eq=False)
class RetentionScope:
    """Maps the rows of a table to the person, conversation and knowledge base whose holds apply to them."""

    created_at: InstrumentedAttribute[Any]
    principal_key: SQLColumnExpression[Any] | None = None
    conversation_id: SQLColumnExpression[Any] | None = None
    base_id: SQLColumnExpression[Any] | None = None

    @property
    def model(self) -> type[DeclarativeBase]:
        return cast(type[DeclarativeBase], self.created_at.class_)

    @property
    def _columns_by_prefix(self) -> dict[str, SQLColumnExpression[Any]]:
        columns = {
            format_person_target(""): self.principal_key,
            format_conversation_target(""): self.conversation_id,
            format_base_target(""): self.base_id,
        }
        return {prefix: column for prefix, column in columns.items() if column is not None}

    @property
    def _is_hold_target(self) -> Condition:
        return Hold.target.in_(
            [literal(prefix).concat(column) for prefix, column in self._columns_by_prefix.items()]
        )

    def _has_hold(self, condition: Condition) -> Condition:
        return exists().where(self._is_hold_target, condition).correlate_except(Hold)

    @property
    def _age_seconds(self) -> ColumnElement[int]:
        return func.extract("epoch", func.now() - self.created_at)

    @property
    def is_held(self) -> Condition:
        """Matches rows under a hold or a minimum retention. Call `lock_holds` before deleting other rows."""
        return self._has_hold(or_(Hold.min_seconds.is_(None), Hold.min_seconds > self._age_seconds))

    @property
    def is_expired(self) -> Condition:
        """Matches rows that are past a maximum retention and are not held."""
        # PostgreSQL evaluates this uncorrelated term once, and reads no row if no policy has a maximum.
        has_maximum = exists().where(Hold.max_seconds.is_not(None)).correlate(None)
        return and_(has_maximum, self._has_hold(Hold.max_seconds <= self._age_seconds), ~self.is_held)

    @property
    def expiring_policy_id(self) -> ScalarSelect[str]:
        """The id of the oldest policy whose maximum retention a row is past."""
        statement = select(func.min(Hold.id)).where(
            self._is_hold_target, Hold.max_seconds <= self._age_seconds
        )
        return statement.correlate_except(Hold).scalar_subquery()

    def match_older_rows(self, targets: Sequence[str], age_seconds: int) -> Condition:
        """Match the rows of `targets` that are at least `age_seconds` old, whether or not they are held."""
        is_targeted = (
            column.in_([target.removeprefix(prefix) for target in targets if target.startswith(prefix)])
            for prefix, column in self._columns_by_prefix.items()
        )
        return and_(or_(*is_targeted), self._age_seconds >= age_seconds)

    @property
    def is_fenced(self) -> Condition:
        """Matches rows that a pending erasure will delete."""
        assert self.principal_key is not None
        target = literal(format_person_target("")).concat(self.principal_key)
        has_fence = exists().where(ErasureFence.target == target, ErasureFence.fenced_at >= self.created_at)
        return has_fence.correlate_except(ErasureFence)

    def match_erasure(self, erasure: Erasure) -> Condition:
        """Match the person's rows that were created before the fence, including held ones."""
        assert self.principal_key is not None
        return and_(self.principal_key.in_(erasure.principal_keys), self.created_at <= erasure.fenced_at)

    async def count_rows(self, session: AsyncSession, *conditions: Condition) -> int:
        return await session.scalar(select(func.count()).select_from(self.model).where(*conditions)) or 0

    async def has_held_rows(self, session: AsyncSession, *conditions: Condition) -> bool:
        """Return whether any row matching `conditions` is held. The result is valid until the transaction ends."""
        await lock_holds(session)
        return bool(await self.count_rows(session, *conditions, self.is_held))

    async def ensure_not_held(self, session: AsyncSession, *conditions: Condition) -> None:
        """Raise `UnderHold` if any row matching `conditions` is held. Use before an unversioned overwrite."""
        if await self.has_held_rows(session, *conditions):
            raise build_under_hold_error()

    async def delete_unheld_rows(self, session: AsyncSession, *conditions: Condition) -> int:
        """Delete the rows that match `conditions` and are not held, and return their count."""
        await lock_holds(session)
        await session.flush()
        statement = delete(self.model).where(*conditions, ~self.is_held)
        return (await (await session.connection()).execute(statement)).rowcount

    async def erase_rows(self, session: AsyncSession, erasure: Erasure) -> ErasureCounts:
        condition = self.match_erasure(erasure)
        removed_count = await self.delete_unheld_rows(session, condition)
        return ErasureCounts(removed=removed_count, held=await self.count_rows(session, condition))
