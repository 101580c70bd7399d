"""Create the tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = None

TEXT = sa.Text(collation="C")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "erased_count",
        sa.Column("erasure_id", TEXT, nullable=False),
        sa.Column("data", TEXT, nullable=False),
        sa.Column("removed", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("erasure_id", "data", name=op.f("erased_count_pk")),
    )
    op.create_table(
        "erasure_fence",
        sa.Column("target", TEXT, nullable=False),
        sa.Column("erased_at", sa.Double(), nullable=False),
        sa.Column("fenced_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("target", name=op.f("erasure_fence_pk")),
    )
    op.create_table(
        "hold",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("target", TEXT, nullable=False),
        sa.Column("min_seconds", sa.BigInteger(), nullable=True),
        sa.Column("max_seconds", sa.BigInteger(), nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", "target", name=op.f("hold_pk")),
    )
    op.create_index(op.f("hold_target_ix"), "hold", ["target"], unique=False)
    op.create_table(
        "job",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("queue", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=True),
        sa.Column("payload", postgresql.JSONB(), nullable=False),
        sa.Column("request_id", TEXT, nullable=False),
        sa.Column("run_at", TIME, nullable=False),
        sa.Column("leased", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("fence", sa.Integer(), server_default="0", nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("dead", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("last_error", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("job_pk")),
    )
    op.create_index(
        "job_due_ix",
        "job",
        ["queue", "tenant_id", "run_at"],
        unique=False,
        postgresql_where=sa.text("NOT dead"),
    )
    op.create_index(
        "job_leased_key_uq", "job", ["kind", "key"], unique=True, postgresql_where=sa.text("leased")
    )
    op.create_index(
        "job_unclaimed_key_uq", "job", ["kind", "key"], unique=True, postgresql_where=sa.text("fence = 0")
    )
    op.create_table(
        "released_hold",
        sa.Column("id", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("released_hold_pk")),
    )
    op.create_table(
        "agent",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("code", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("workspace_id", TEXT, nullable=True),
        sa.Column("project_id", TEXT, nullable=True),
        sa.Column("definition", postgresql.JSONB(), nullable=False),
        sa.Column("base_ids", postgresql.JSONB(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("agent_pk")),
        sa.UniqueConstraint("tenant_id", "code", name=op.f("agent_tenant_id_code_uq")),
    )
    op.create_table(
        "conversation",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("agent_id", TEXT, nullable=True),
        sa.Column("agent_code", TEXT, nullable=True),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("turns", sa.Integer(), nullable=False),
        sa.Column("compacted_turns", sa.Integer(), nullable=False),
        sa.Column("tool_sources", postgresql.JSONB(), nullable=False),
        sa.Column("deleted_at", TIME, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("updated_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("conversation_pk")),
    )
    op.create_index(op.f("conversation_owner_id_ix"), "conversation", ["owner", "id"], unique=False)
    op.create_table(
        "resolver",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("url", TEXT, nullable=False),
        sa.Column("identity_domain", TEXT, nullable=True),
        sa.Column("timeout_seconds", sa.Double(), nullable=False),
        sa.Column("encrypted_secret", TEXT, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("workspace_id", TEXT, nullable=True),
        sa.Column("project_id", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("resolver_pk")),
        sa.UniqueConstraint(
            "tenant_id",
            "key",
            "workspace_id",
            "project_id",
            name=op.f("resolver_tenant_id_key_workspace_id_project_id_uq"),
            postgresql_nulls_not_distinct=True,
        ),
    )
    op.create_table(
        "agent_version",
        sa.Column("agent_id", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("definition", postgresql.JSONB(), nullable=False),
        sa.Column("base_ids", postgresql.JSONB(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agent.id"], name=op.f("agent_version_agent_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", "version", name=op.f("agent_version_pk")),
    )
    op.create_table(
        "compaction",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("conversation_id", TEXT, nullable=False),
        sa.Column("compaction_id", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("summary", TEXT, nullable=True),
        sa.Column("recent_turns", postgresql.JSONB(), nullable=True),
        sa.Column("turns", postgresql.JSONB(), nullable=True),
        sa.Column("events", postgresql.JSONB(), nullable=True),
        sa.Column("sources", postgresql.JSONB(), nullable=False),
        sa.Column("error", postgresql.JSONB(), nullable=True),
        sa.Column("occurred_at", TIME, nullable=False),
        sa.Column("began_at", sa.Double(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversation.id"],
            name=op.f("compaction_conversation_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("compaction_pk")),
        sa.UniqueConstraint(
            "conversation_id", "compaction_id", name=op.f("compaction_conversation_id_compaction_id_uq")
        ),
    )
    op.create_table(
        "turn",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("conversation_id", TEXT, nullable=True),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("agent_id", TEXT, nullable=True),
        sa.Column("agent_version", sa.Integer(), nullable=True),
        sa.Column("base_codes", postgresql.JSONB(), nullable=False),
        sa.Column("base_ids", postgresql.JSONB(), nullable=False),
        sa.Column("question", TEXT, nullable=False),
        sa.Column("query", TEXT, nullable=False),
        sa.Column("answer", TEXT, nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.Column("citations", postgresql.JSONB(), nullable=False),
        sa.Column("evidence", postgresql.JSONB(), nullable=False),
        sa.Column("sources", postgresql.JSONB(), nullable=False),
        sa.Column("rating", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["conversation.id"], name=op.f("turn_conversation_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("turn_pk")),
        sa.UniqueConstraint("conversation_id", "number", name=op.f("turn_conversation_id_number_uq")),
    )
    op.create_index(
        op.f("turn_created_at_ix"),
        "turn",
        ["created_at"],
        unique=False,
        postgresql_where=sa.text("conversation_id IS NULL"),
    )
    op.create_index(op.f("turn_owner_ix"), "turn", ["owner"], unique=False)
