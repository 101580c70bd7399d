"""Add the storage quotas of tenants."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "storage_quota",
        sa.Column("tenant_id", sa.Text(collation="C"), primary_key=True),
        sa.Column("max_bytes", sa.BigInteger(), nullable=False),
        sa.Column("used_bytes_bound", sa.BigInteger(), nullable=True),
    )
