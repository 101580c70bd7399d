"""Clamp each `compaction.occurred_at` outside the years 1 to 9999 in UTC, which Python cannot load."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute(
        "UPDATE compaction SET occurred_at = '9999-12-31 00:00Z' WHERE occurred_at >= '10000-01-01 00:00Z'"
    )
    op.execute(
        "UPDATE compaction SET occurred_at = '0001-01-02 00:00Z' WHERE occurred_at < '0001-01-01 00:00Z'"
    )
