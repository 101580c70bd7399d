"""Record what a maximum retention period destroys, until Control has audited it."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    text = sa.Text(collation="C")
    op.create_table(
        "expiry_record",
        sa.Column("id", text, nullable=False),
        sa.Column("policy_id", text, nullable=False),
        sa.Column("data", text, nullable=False),
        sa.Column("row_count", sa.BigInteger(), nullable=False),
        sa.Column("row_ids", JSONB(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="expiry_record_pk"),
    )
