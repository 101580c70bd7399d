"""Add connectors, with their runs, items and source permissions."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0013"
down_revision = "0012"

TEXT = sa.Text(collation="C")
TIME = sa.DateTime(timezone=True)


def _build_columns(column_type: Any, *names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, column_type, nullable=nullable) for name in names]


def _build_time_column(name: str) -> sa.Column[Any]:
    return sa.Column(name, TIME, server_default=sa.text("now()"), nullable=False)


def _create_table(name: str, key: list[str], parent: tuple[str, str], *items: sa.schema.SchemaItem) -> None:
    """Create a table whose rows are deleted with their `parent`, a (column, table) pair."""
    column, table = parent
    reference = sa.ForeignKey(f"{table}.id", name=f"{name}_{column}_fk", ondelete="CASCADE")
    primary_key = sa.PrimaryKeyConstraint(*key, name=f"{name}_pk")
    op.create_table(name, sa.Column(column, TEXT, reference, nullable=False), *items, primary_key)


def _create_index(table: str, *columns: str, where: str | None = None) -> None:
    condition = sa.text(where) if where else None
    op.create_index(f"{table}_{'_'.join(columns)}_ix", table, list(columns), postgresql_where=condition)


def upgrade() -> None:
    op.add_column("file", sa.Column("source", postgresql.JSONB(), nullable=True))
    op.add_column(
        "file", sa.Column("has_source_permissions", sa.Boolean(), server_default="false", nullable=False)
    )
    connector = ("connector_id", "connector")
    _create_table(
        "connector",
        ["id"],
        ("base_id", "base"),
        *_build_columns(TEXT, "id", "name", "type", "folder"),
        *_build_columns(postgresql.JSONB(), "config"),
        *_build_columns(sa.LargeBinary(), "encrypted_credentials", nullable=True),
        *_build_columns(sa.Boolean(), "allows_private_addresses", "reads_permissions"),
        *_build_columns(sa.Integer(), "permissions_ttl_seconds"),
        *_build_columns(sa.Integer(), "interval_seconds", nullable=True),
        *_build_columns(TIME, "next_run_at", nullable=True),
        *_build_columns(TEXT, "last_run_id", nullable=True),
        _build_time_column("created_at"),
    )
    _create_table(
        "connector_run",
        ["id"],
        connector,
        *_build_columns(TEXT, "id", "state", "phase"),
        *_build_columns(postgresql.JSONB(), "counts"),
        *_build_columns(sa.Integer(), "confirmed_deletions"),
        *_build_columns(TEXT, "error_code", "error_detail", nullable=True),
        *_build_columns(TIME, "throttled_until", "finished_at", nullable=True),
        _build_time_column("created_at"),
    )
    _create_table(
        "connector_run_error",
        ["id"],
        ("run_id", "connector_run"),
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        *_build_columns(TEXT, "name", "code", "detail"),
    )
    _create_table(
        "connector_cursor",
        ["connector_id", "digest"],
        connector,
        *_build_columns(TEXT, "digest", "value", "run_id"),
        *_build_columns(TEXT, "cached_listing", nullable=True),
        *_build_columns(sa.Boolean(), "is_pending"),
    )
    _create_table(
        "connector_item",
        ["connector_id", "digest"],
        connector,
        *_build_columns(TEXT, "digest", "source_id", "name", "version", "listed_run_id"),
        *_build_columns(TEXT, "url", "stored_version", "stored_name", "policy_id", nullable=True),
        *_build_columns(TEXT, "error_code", "error_detail", nullable=True),
        *_build_columns(TIME, "modified_at", nullable=True),
        *_build_columns(sa.BigInteger(), "size", nullable=True),
        *_build_columns(sa.Boolean(), "is_pending"),
        sa.Column("is_deleted", sa.Boolean(), server_default="false", nullable=False),
        sa.Column(
            "file_id", TEXT, sa.ForeignKey("file.id", name="connector_item_file_id_fk", ondelete="SET NULL")
        ),
        sa.UniqueConstraint("file_id", name="connector_item_file_id_uq"),
        _build_time_column("listed_at"),
    )
    _create_table(
        "source_access_entry",
        ["policy_id", "list_index", "position"],
        connector,
        *_build_columns(TEXT, "policy_id", "source_id"),
        *_build_columns(sa.Integer(), "list_index", "position", "list_count"),
        *_build_columns(sa.Boolean(), "is_allowed"),
    )
    _create_table(
        "source_identity",
        ["connector_id", "source_id"],
        connector,
        *_build_columns(TEXT, "source_id", "base_id", "kind"),
        *_build_columns(TEXT, "name", "holder", "email_holder", nullable=True),
        _build_time_column("created_at"),
    )
    _create_table(
        "source_membership",
        ["connector_id", "group_id", "member_id"],
        connector,
        *_build_columns(TEXT, "group_id", "member_id"),
    )
    _create_index("file", "base_id", "id", where="has_source_permissions")
    _create_index("connector", "base_id")
    _create_index("connector", "next_run_at")
    _create_index("connector_run", "connector_id")
    _create_index("connector_run_error", "run_id")
    _create_index("connector_cursor", "run_id", "digest", where="is_pending")
    _create_index("connector_item", "connector_id", "name", where="is_pending")
    _create_index("connector_item", "policy_id")
    _create_index("source_access_entry", "connector_id", "source_id")
    _create_index("source_access_entry", "connector_id", where="NOT is_allowed")
    _create_index("source_identity", "base_id", "holder")
    _create_index("source_identity", "base_id", "email_holder")
    _create_index("source_membership", "connector_id", "member_id")
