"""Tenant-scoped queries and writes that all feature packages share."""

from typing import TypeVar

from psycopg.errors import ForeignKeyViolation, UniqueViolation
from sqlalchemy import Select, or_, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import Mapped

from citewell_common import reports
from citewell_common.retention.policy import Condition
from citewell_contracts.problems import Conflict, DuplicateCode, NotFound
from citewell_contracts.wire import Wire
from citewell_control.models.table import Table
from citewell_control.models.tenants import TenantResource

RowT = TypeVar("RowT", bound=TenantResource)


def select_tenant_rows(tenant_id: str, model: type[RowT]) -> Select[RowT]:
    return select(model).where(model.tenant_id == tenant_id)


def build_not_found_error(model: type[TenantResource]) -> NotFound:
    """Build the error for a row that is missing or not accessible. It is the same in both cases."""
    return NotFound(f"No accessible {model.display_name} has that id. Check the id.")


async def get_tenant_row(
    session: AsyncSession, tenant_id: str, model: type[RowT], row_id: str, *, lock: bool = False
) -> RowT:
    """Return the row `row_id` of the tenant, or raise `NotFound`. `lock` selects it FOR NO KEY UPDATE."""
    statement = select_tenant_rows(tenant_id, model).where(model.id == row_id)
    row = await session.scalar(statement.with_for_update(key_share=True) if lock else statement)
    if row is None:
        raise build_not_found_error(model)
    return row


async def save_row(session: AsyncSession, row: TenantResource) -> None:
    """Insert or update `row`, and translate constraint violations into API errors."""
    session.add(row)
    try:
        await session.flush()
    except IntegrityError as error:
        if isinstance(error.orig, UniqueViolation):
            raise DuplicateCode(
                f"Another {row.display_name} has that name. Choose a different name."
            ) from None
        if isinstance(error.orig, ForeignKeyViolation):
            raise Conflict(
                f"A resource that this {row.display_name} references was just deleted. Reload and retry."
            ) from None
        raise


def apply_changes(row: Table, changes: Wire, *field_names: str, nullable_field: str = "") -> None:
    """Copy the `field_names` that are set in `changes` to `row`. Ignore null, except for `nullable_field`."""
    for name in changes.model_fields_set & {*field_names, nullable_field}:
        if (value := getattr(changes, name)) is not None or name == nullable_field:
            setattr(row, name, value)


def match_substring(substring: str, *columns: Mapped[str]) -> Condition:
    """Match rows in which any of `columns` contains `substring`, ignoring case."""
    return or_(*(reports.match_substring(substring, column) for column in columns))
