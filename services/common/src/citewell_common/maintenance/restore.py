"""Applies revocations, deletions and erasures made after a backup to the restored database.

Deleted rows cannot be exported, so the revocations file lists the rows that are still active. A restored
row that the file does not list was revoked after the backup. The file holds digests instead of content. A
row whose digest differs is treated as revoked too, since the edit may have removed sensitive text.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Table,
    Text,
    and_,
    cast,
    column,
    delete,
    func,
    insert,
    literal,
    or_,
    select,
    true,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import DeclarativeBase

from citewell_common.context import AppContext
from citewell_common.retention.policy import Condition

Rows = list[dict[str, Any]]
RowAction = Callable[[AppContext, AsyncSession, Condition], Awaitable[object]]


@dataclass(frozen=True)
class RestoreNotice:
    """Reports rows that were revoked only as a precaution. `label` identifies a row to the operator."""

    heading: str
    label: ColumnElement[str]


def create_update_action(model: type[DeclarativeBase], **values: Any) -> RowAction:
    return lambda _, session, condition: session.execute(update(model).where(condition).values(values))


async def keep_rows(*_: object) -> None:
    """Leave the matching rows unchanged."""


@dataclass(frozen=True, eq=False)
class RestoreRule:
    """Describes how one table is exported to the revocations file and reconciled with it."""

    model: type[DeclarativeBase]
    # Selects the rows that are not revoked.
    active_condition: Condition = field(default_factory=true)
    # Applied to restored rows that are no longer active. By default they are deleted.
    on_revoked: RowAction | None = None
    # Columns whose exported values overwrite the restored ones.
    copied_columns: Sequence[str] = ()
    # Columns whose change counts as a revocation.
    pinned_columns: Sequence[str] = ()
    # Content whose change counts as a revocation. Only its digest is exported.
    fingerprint: ColumnElement[Any] | None = None
    # If set, rows created after the backup are exported whole, inserted and passed to this action.
    on_added: RowAction | None = None
    notice: RestoreNotice | None = None

    @property
    def _table(self) -> Table:
        assert isinstance(self.model.__table__, Table)
        return self.model.__table__

    @property
    def _key_columns(self) -> dict[str, ColumnElement[Any]]:
        names = [*self._table.primary_key.columns.keys(), *self.pinned_columns]
        columns: dict[str, ColumnElement[Any]] = {name: self._table.c[name] for name in names}
        if self.fingerprint is not None:
            digest = func.sha256(func.convert_to(func.coalesce(cast(self.fingerprint, Text), ""), "UTF8"))
            columns["fingerprint"] = func.left(func.encode(digest, "base64"), 22, type_=Text)
        return columns

    @property
    def exported_columns(self) -> dict[str, ColumnElement[Any]]:
        names = self._table.c.keys() if self.on_added else self.copied_columns
        return self._key_columns | {name: self._table.c[name] for name in names}

    def compile_export_query(self) -> str:
        """Return SQL without parameters that selects one JSON object for each active row."""
        values = (value.label(name) for name, value in self.exported_columns.items())
        rows = select(*values).where(self.active_condition).subquery()
        dialect = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
        statement = select(func.to_jsonb(rows.table_valued()))
        return str(statement.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))

    async def apply_rows(self, app: AppContext, session: AsyncSession, rows: Rows) -> Sequence[str]:
        """Reconcile the table with the exported `rows`, and return the labels for `notice`."""
        columns = (column(name, value.type) for name, value in self.exported_columns.items())
        recordset = func.jsonb_to_recordset(literal(rows, JSONB)).table_valued(*columns)
        table, exported = self._table, recordset.render_derived(with_types=True)
        key_matches = and_(*(value == exported.c[name] for name, value in self._key_columns.items()))
        is_revoked = await self.build_revoked_condition(session, exported, key_matches)
        labels = (
            (await session.scalars(select(self.notice.label).where(is_revoked))).all() if self.notice else []
        )
        if self.on_revoked:
            await self.on_revoked(app, session, is_revoked)
        else:
            await session.execute(delete(table).where(is_revoked))
        await session.flush()
        if self.copied_columns:
            await self.copy_columns(session, exported, key_matches)
        if self.on_added:
            is_restored = select(1).select_from(table).where(key_matches).correlate(exported).exists()
            key_columns = self._key_columns.values()
            statement = insert(table).from_select(exported.c.keys(), select(exported).where(~is_restored))
            added_keys = await session.execute(statement.returning(*key_columns))
            await self.on_added(app, session, tuple_(*key_columns).in_([tuple(key) for key in added_keys]))
        return sorted(labels)

    async def build_revoked_condition(
        self, session: AsyncSession, exported: FromClause, key_matches: Condition
    ) -> Condition:
        is_exported = select(1).select_from(exported).where(key_matches).correlate(self._table).exists()
        return and_(self.active_condition, ~is_exported)

    async def copy_columns(self, session: AsyncSession, exported: FromClause, key_matches: Condition) -> None:
        values = {name: exported.c[name] for name in self.copied_columns}
        has_changed = or_(*(self._table.c[name].is_distinct_from(value) for name, value in values.items()))
        await session.execute(update(self._table).where(key_matches, has_changed).values(values))
