"""Give memories the time at which they became true, their source and their history."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0013"
down_revision = "0012"

# Saving with an existing key overwrote the memory in place, so its content dates from its last update.
_FILL_TIMES_SQL = """
UPDATE memory SET valid_from = CASE WHEN semantic_key IS NULL THEN created_at ELSE updated_at END
"""
# Knowledge's migration knows only the time of creation, so any other time is delivered through the outbox.
_ENQUEUE_TIMES_SQL = """
WITH event AS (
    INSERT INTO memory_event (memory_id, id, tenant_id, owner)
    SELECT id, gen_random_uuid(), tenant_id, owner FROM memory
    WHERE valid_from <> created_at AND deleted_at IS NULL
    ON CONFLICT DO NOTHING RETURNING tenant_id, owner
)
INSERT INTO job (id, kind, queue, tenant_id, key, payload, request_id, run_at)
SELECT gen_random_uuid(), 'memory.deliver', 'memory-outbox', tenant_id, owner,
       jsonb_build_object('owner', owner), '', now()
FROM event GROUP BY tenant_id, owner
ON CONFLICT DO NOTHING
"""


def upgrade() -> None:
    text, timestamp = sa.Text(collation="C"), sa.DateTime(timezone=True)
    op.add_column("memory", sa.Column("valid_from", timestamp, server_default=sa.func.now(), nullable=False))
    op.add_column("memory", sa.Column("source", JSONB(), nullable=True))
    op.add_column("memory", sa.Column("pending_review", sa.Boolean(), server_default="false", nullable=False))
    op.add_column("memory", sa.Column("restated_at", timestamp, nullable=True))
    op.execute(_FILL_TIMES_SQL)
    op.execute(_ENQUEUE_TIMES_SQL)
    op.create_index("memory_content_ix", "memory", ["content"], postgresql_using="hash")
    op.create_table(
        "memory_history",
        sa.Column("id", text, nullable=False),
        sa.Column("tenant_id", text, nullable=False),
        sa.Column("owner", text, nullable=False),
        sa.Column("memory_id", text, nullable=False),
        sa.Column("memory_version", sa.Integer(), nullable=False),
        sa.Column("is_backdated", sa.Boolean(), nullable=False),
        sa.Column("type", text, nullable=False),
        sa.Column("content", text, nullable=False),
        sa.Column("tags", JSONB(), nullable=False),
        sa.Column("group_id", text, nullable=True),
        sa.Column("expires_at", timestamp, nullable=True),
        sa.Column("source", JSONB(), nullable=True),
        sa.Column("pending_review", sa.Boolean(), nullable=False),
        sa.Column("valid_from", timestamp, nullable=False),
        sa.Column("valid_until", timestamp, nullable=False),
        sa.Column("restated_at", timestamp, nullable=True),
        sa.Column("updated_at", timestamp, nullable=False),
        sa.Column("created_at", timestamp, server_default=sa.func.now(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="memory_history_pk"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name="memory_history_tenant_id_fk"),
        sa.ForeignKeyConstraint(
            ["memory_id"], ["memory.id"], name="memory_history_memory_id_fk", ondelete="CASCADE"
        ),
    )
    op.create_index("memory_history_memory_id_ix", "memory_history", ["memory_id"])
    op.create_index(
        "memory_history_expires_at_ix",
        "memory_history",
        ["expires_at"],
        postgresql_where=sa.text("expires_at IS NOT NULL"),
    )
