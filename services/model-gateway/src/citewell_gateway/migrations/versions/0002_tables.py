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
        "local_model",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("manifest", postgresql.JSONB(), nullable=True),
        sa.Column("start_at_boot", sa.Boolean(), nullable=True),
        sa.Column("command", TEXT, nullable=True),
        sa.Column("command_id", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("local_model_pk")),
    )
    op.create_table(
        "model_usage",
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("instance_id", TEXT, nullable=False),
        sa.Column("caller", TEXT, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("tenant_id", "instance_id", "caller", "day", name=op.f("model_usage_pk")),
    )
    op.create_index(op.f("model_usage_caller_ix"), "model_usage", ["caller"], unique=False)
    op.create_table(
        "provider_account",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("provider", TEXT, nullable=False),
        sa.Column("base_url", TEXT, nullable=False),
        sa.Column("api_version", TEXT, nullable=True),
        sa.Column("sealed_key", TEXT, nullable=True),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("provider_account_pk")),
    )
    op.create_index(op.f("provider_account_tenant_id_ix"), "provider_account", ["tenant_id"], unique=False)
    op.create_table(
        "catalog_source",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("account_id", TEXT, nullable=True),
        sa.Column("url", TEXT, nullable=True),
        sa.Column("daily", sa.Boolean(), nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("detail", TEXT, nullable=True),
        sa.Column("snapshot", TEXT, nullable=True),
        sa.Column("published_at", TIME, nullable=True),
        sa.ForeignKeyConstraint(
            ["account_id"],
            ["provider_account.id"],
            name=op.f("catalog_source_account_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("catalog_source_pk")),
    )
    op.create_index(op.f("catalog_source_tenant_id_ix"), "catalog_source", ["tenant_id"], unique=False)
    op.create_table(
        "model_instance",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("account_id", TEXT, nullable=False),
        sa.Column("template_id", TEXT, nullable=True),
        sa.Column("settings", postgresql.JSONB(), nullable=False),
        sa.Column("vector_size", sa.Integer(), nullable=True),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("probe", postgresql.JSONB(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("workspace_id", TEXT, nullable=True),
        sa.Column("project_id", TEXT, nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["provider_account.id"], name=op.f("model_instance_account_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("model_instance_pk")),
    )
    op.create_index(op.f("model_instance_account_id_ix"), "model_instance", ["account_id"], unique=False)
    op.create_index(
        op.f("model_instance_tenant_id_id_ix"), "model_instance", ["tenant_id", "id"], unique=False
    )
    op.create_table(
        "model_template",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=True),
        sa.Column("source_id", TEXT, nullable=True),
        sa.Column("provider", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("defaults", postgresql.JSONB(), nullable=False),
        sa.ForeignKeyConstraint(
            ["source_id"], ["catalog_source.id"], name=op.f("model_template_source_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("model_template_pk")),
    )
    op.create_index(op.f("model_template_source_id_ix"), "model_template", ["source_id"], unique=False)
    op.create_index(op.f("model_template_tenant_id_ix"), "model_template", ["tenant_id"], unique=False)
