"""Previews the data that a maximum retention period would destroy, and records the data that it destroys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import SQLColumnExpression, func, null, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.models import ExpiryRecord
from citewell_common.retention.policy import Condition, RetentionScope
from citewell_contracts.custody import ExpiringItem, ExpiryPreview
from citewell_contracts.retention import PreviewRequest

_MAX_PREVIEW_ITEMS = 1000


@dataclass(frozen=True, eq=False)
class ExpiringData:
    """The rows of `scope` that match `conditions`. Previews and audit events identify them by `name`."""

    name: str
    scope: RetentionScope
    conditions: Sequence[Condition] = ()
    # If both are set, previews list the rows and audit events list their ids. Otherwise they only count them.
    id_column: SQLColumnExpression[Any] | None = None
    name_column: SQLColumnExpression[Any] | None = None

    async def preview_rows(self, session: AsyncSession, request: PreviewRequest) -> ExpiryPreview:
        """Count the rows of `request.targets` past its age. Held rows count, as they expire on release."""
        conditions = (*self.conditions, self.scope.match_older_rows(request.targets, request.age_seconds))
        preview = ExpiryPreview(data=self.name, count=await self.scope.count_rows(session, *conditions))
        if preview.count and self.id_column is not None and self.name_column is not None:
            statement = select(self.id_column, self.name_column).where(*conditions).order_by(self.name_column)
            rows = await session.execute(statement.limit(_MAX_PREVIEW_ITEMS))
            preview.items = [ExpiringItem(id=row_id, name=name) for row_id, name in rows]
        return preview

    async def record_expired_rows(self, session: AsyncSession, *conditions: Condition) -> None:
        """Record the expired rows that match `conditions`. The transaction must hold `lock_holds` and delete them."""
        row_id = null() if self.id_column is None else self.id_column
        rows = (
            select(self.scope.expiring_policy_id.label("policy_id"), row_id.label("id"))
            .select_from(self.scope.model)
            .where(*self.conditions, *conditions, self.scope.is_expired)
            .subquery()
        )
        ids = func.array_agg(rows.c.id).filter(rows.c.id.is_not(None))
        totals = await session.execute(select(rows.c.policy_id, func.count(), ids).group_by(rows.c.policy_id))
        session.add_all(
            ExpiryRecord(policy_id=policy_id, data=self.name, row_count=row_count, row_ids=row_ids or [])
            for policy_id, row_count, row_ids in totals
        )

    async def delete_expired_rows(self, session: AsyncSession, *conditions: Condition) -> int:
        """Record and delete the expired rows that match `conditions`, and return their count."""
        await self.record_expired_rows(session, *conditions)
        return await self.scope.delete_unheld_rows(
            session, *self.conditions, *conditions, self.scope.is_expired
        )
