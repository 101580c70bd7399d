"""Add webhooks and their deliveries."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    text, timestamp = sa.Text(collation="C"), sa.DateTime(timezone=True)
    op.create_table(
        "webhook",
        sa.Column("id", text, nullable=False),
        sa.Column("tenant_id", text, nullable=False),
        sa.Column("url", text, nullable=False),
        sa.Column("events", JSONB(), nullable=False),
        sa.Column("description", text, nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("allows_private_addresses", sa.Boolean(), nullable=False),
        sa.Column("encrypted_secret", sa.LargeBinary(), nullable=False),
        sa.Column("secret_id", text, nullable=False),
        sa.Column("encrypted_previous_secret", sa.LargeBinary(), nullable=True),
        sa.Column("overlap_ends_at", timestamp, nullable=True),
        sa.Column("created_at", timestamp, server_default=sa.func.now(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="webhook_pk"),
    )
    op.create_index("webhook_tenant_id_ix", "webhook", ["tenant_id"])
    op.create_table(
        "webhook_delivery",
        sa.Column("id", text, nullable=False),
        sa.Column("webhook_id", text, nullable=False),
        sa.Column("occurrence", text, nullable=True),
        sa.Column("event", JSONB(), nullable=False),
        sa.Column("state", text, nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("last_attempt_at", timestamp, nullable=True),
        sa.Column("response_status", sa.Integer(), nullable=True),
        sa.Column("error", text, nullable=True),
        sa.Column("created_at", timestamp, server_default=sa.func.now(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="webhook_delivery_pk"),
        sa.ForeignKeyConstraint(
            ["webhook_id"], ["webhook.id"], name="webhook_delivery_webhook_id_fk", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("webhook_id", "occurrence", name="webhook_delivery_webhook_id_occurrence_uq"),
    )
    op.create_index("webhook_delivery_webhook_id_id_ix", "webhook_delivery", ["webhook_id", "id"])
    op.create_index("webhook_delivery_created_at_ix", "webhook_delivery", ["created_at"])
