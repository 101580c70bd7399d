"""Record which token budgets have refused a request, for webhooks."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    text = sa.Text(collation="C")
    op.create_table(
        "exhausted_budget",
        sa.Column("tenant_id", text, nullable=False),
        sa.Column("quota", text, nullable=False),
        sa.Column("embed_app_id", text, nullable=False),
        sa.Column("token_limit", sa.BigInteger(), nullable=False),
        sa.Column("resets_on", sa.Date(), nullable=False),
        sa.Column("exhausted_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
        sa.PrimaryKeyConstraint("tenant_id", "quota", "embed_app_id", name="exhausted_budget_pk"),
    )
