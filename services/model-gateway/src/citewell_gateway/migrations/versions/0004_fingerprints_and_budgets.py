"""Add the fingerprints of embedding models, token budgets, and the spending that is charged to them."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("model_instance", sa.Column("fingerprint", sa.LargeBinary(), nullable=True))
    op.create_table(
        "token_budget",
        sa.Column("tenant_id", sa.Text(collation="C"), primary_key=True),
        sa.Column("tokens_per_day", sa.BigInteger(), nullable=True),
        sa.Column("tokens_per_month", sa.BigInteger(), nullable=True),
    )
    op.create_table(
        "token_spending",
        sa.Column("tenant_id", sa.Text(collation="C"), primary_key=True),
        sa.Column("day", sa.Date(), primary_key=True),
        sa.Column("embed_app_id", sa.Text(collation="C"), primary_key=True),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
    )
