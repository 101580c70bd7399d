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
        "audit_event",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("domain", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("credential_id", TEXT, nullable=False),
        sa.Column("action", TEXT, nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("error_code", TEXT, nullable=True),
        sa.Column("resource", postgresql.JSONB(), nullable=False),
        sa.Column("request_id", TEXT, nullable=False),
        sa.Column("follows", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("audit_event_pk")),
    )
    op.create_index(op.f("audit_event_tenant_id_id_ix"), "audit_event", ["tenant_id", "id"], unique=False)
    op.create_table(
        "sync_key",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("index_id", TEXT, nullable=False),
        sa.Column("source_system", TEXT, nullable=False),
        sa.Column("encrypted_secret", TEXT, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("workspace_id", TEXT, nullable=True),
        sa.Column("project_id", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("sync_key_pk")),
    )
    op.create_index(op.f("sync_key_index_id_ix"), "sync_key", ["index_id"], unique=False)
    op.create_table(
        "tenant",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("code", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("tenant_pk")),
        sa.UniqueConstraint("code", name=op.f("tenant_code_uq")),
    )
    op.create_table(
        "embed_app",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("encrypted_secret", TEXT, nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("allowed_origins", postgresql.JSONB(), nullable=False),
        sa.Column("requests_per_minute", sa.Integer(), nullable=True),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("embed_app_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("embed_app_pk")),
    )
    op.create_index(
        op.f("embed_app_allowed_origins_ix"),
        "embed_app",
        ["allowed_origins"],
        unique=False,
        postgresql_using="gin",
    )
    op.create_table(
        "erasure_order",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("keys", postgresql.JSONB(), nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("fenced", sa.Boolean(), nullable=False),
        sa.Column("destructive", sa.Boolean(), nullable=False),
        sa.Column("waiting_for", postgresql.JSONB(), nullable=False),
        sa.Column("tallies", postgresql.JSONB(), nullable=False),
        sa.Column("completed_at", TIME, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("erasure_order_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("erasure_order_pk")),
    )
    op.create_table(
        "hold_order",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("person", postgresql.JSONB(), nullable=True),
        sa.Column("conversation_id", TEXT, nullable=True),
        sa.Column("kb_code", TEXT, nullable=True),
        sa.Column("targets", postgresql.JSONB(), nullable=False),
        sa.Column("reason", TEXT, nullable=False),
        sa.Column("min_seconds", sa.BigInteger(), nullable=True),
        sa.Column("max_seconds", sa.BigInteger(), nullable=True),
        sa.Column("accept_erased", sa.Boolean(), nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("hold_order_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("hold_order_pk")),
    )
    op.create_table(
        "memory",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("content", TEXT, nullable=False),
        sa.Column("tags", postgresql.JSONB(), nullable=False),
        sa.Column("project_id", TEXT, nullable=True),
        sa.Column("group_id", TEXT, nullable=True),
        sa.Column("semantic_key", TEXT, nullable=True),
        sa.Column("expires_at", TIME, nullable=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("updated_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("deleted_at", TIME, nullable=True),
        sa.Column("version_of", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("memory_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("memory_pk")),
    )
    op.create_index(
        op.f("memory_deleted_at_ix"),
        "memory",
        ["deleted_at"],
        unique=False,
        postgresql_where=sa.text("deleted_at IS NOT NULL"),
    )
    op.create_index(
        op.f("memory_expires_at_ix"),
        "memory",
        ["expires_at"],
        unique=False,
        postgresql_where=sa.text("expires_at IS NOT NULL"),
    )
    op.create_index(op.f("memory_owner_id_ix"), "memory", ["owner", "id"], unique=False)
    op.create_index(
        op.f("memory_owner_semantic_key_project_id_ix"),
        "memory",
        ["owner", "semantic_key", "project_id"],
        unique=True,
        postgresql_nulls_not_distinct=True,
        postgresql_where=sa.text("semantic_key IS NOT NULL AND deleted_at IS NULL"),
    )
    op.create_table(
        "memory_event",
        sa.Column("memory_id", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("last_error", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("memory_event_tenant_id_fk")),
        sa.PrimaryKeyConstraint("memory_id", name=op.f("memory_event_pk")),
        sa.UniqueConstraint("id", name=op.f("memory_event_id_uq")),
    )
    op.create_index(op.f("memory_event_owner_ix"), "memory_event", ["owner"], unique=False)
    op.create_table(
        "memory_group",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("deleted_at", TIME, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("memory_group_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("memory_group_pk")),
    )
    op.create_index(op.f("memory_group_owner_ix"), "memory_group", ["owner"], unique=False)
    op.create_table(
        "memory_request",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("request_digest", TEXT, nullable=False),
        sa.Column("body_digest", TEXT, nullable=True),
        sa.Column("memory_id", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("memory_request_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("memory_request_pk")),
        sa.UniqueConstraint("owner", "request_digest", name=op.f("memory_request_owner_request_digest_uq")),
    )
    op.create_index(op.f("memory_request_memory_id_ix"), "memory_request", ["memory_id"], unique=False)
    op.create_table(
        "user_account",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("username", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("password_hash", TEXT, nullable=True),
        sa.Column("rights", postgresql.JSONB(), nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("issuer", TEXT, nullable=True),
        sa.Column("issuer_subject", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("user_account_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("user_account_pk")),
        sa.UniqueConstraint("issuer", "issuer_subject", name=op.f("user_account_issuer_issuer_subject_uq")),
        sa.UniqueConstraint("tenant_id", "username", name=op.f("user_account_tenant_id_username_uq")),
    )
    op.create_table(
        "user_group",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("provider_group", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("user_group_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("user_group_pk")),
        sa.UniqueConstraint("tenant_id", "name", name=op.f("user_group_tenant_id_name_uq")),
    )
    op.create_table(
        "user_mapping",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("domain", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("deleted_at", TIME, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("user_mapping_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("user_mapping_pk")),
    )
    op.create_index(
        op.f("user_mapping_tenant_id_domain_subject_ix"),
        "user_mapping",
        ["tenant_id", "domain", "subject"],
        unique=True,
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_index(
        op.f("user_mapping_user_id_domain_ix"),
        "user_mapping",
        ["user_id", "domain"],
        unique=True,
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "workspace",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("workspace_tenant_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("workspace_pk")),
        sa.UniqueConstraint("tenant_id", "name", name=op.f("workspace_tenant_id_name_uq")),
    )
    op.create_table(
        "credential",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("hint", TEXT, nullable=False),
        sa.Column(
            "roles",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=True,
        ),
        sa.Column(
            "rights",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=True,
        ),
        sa.Column("requests_per_minute", sa.Integer(), nullable=True),
        sa.Column("embed_app_id", TEXT, nullable=True),
        sa.Column("user_header", TEXT, nullable=True),
        sa.Column("expires_at", TIME, nullable=True),
        sa.Column("revoked_at", TIME, nullable=True),
        sa.Column("last_used_at", TIME, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["embed_app_id"], ["embed_app.id"], name=op.f("credential_embed_app_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("credential_tenant_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["user_account.id"], name=op.f("credential_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("credential_pk")),
        sa.UniqueConstraint("digest", name=op.f("credential_digest_uq")),
    )
    op.create_index(op.f("credential_user_id_ix"), "credential", ["user_id"], unique=False)
    op.create_table(
        "membership",
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("group_id", TEXT, nullable=False),
        sa.Column("from_provider", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["group_id"], ["user_group.id"], name=op.f("membership_group_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user_account.id"], name=op.f("membership_user_id_fk")),
        sa.PrimaryKeyConstraint("user_id", "group_id", name=op.f("membership_pk")),
    )
    op.create_index(op.f("membership_group_id_ix"), "membership", ["group_id"], unique=False)
    op.create_table(
        "project",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("workspace_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("project_tenant_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspace.id"], name=op.f("project_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("project_pk")),
        sa.UniqueConstraint("workspace_id", "name", name=op.f("project_workspace_id_name_uq")),
    )
    op.create_table(
        "role_assignment",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=True),
        sa.Column("group_id", TEXT, nullable=True),
        sa.Column("role", TEXT, nullable=False),
        sa.Column("workspace_id", TEXT, nullable=True),
        sa.Column("project_id", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint("num_nonnulls(user_id, group_id) = 1", name="role_assignment_one_holder"),
        sa.ForeignKeyConstraint(
            ["group_id"], ["user_group.id"], name=op.f("role_assignment_group_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["project.id"], name=op.f("role_assignment_project_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenant.id"], name=op.f("role_assignment_tenant_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["user_account.id"], name=op.f("role_assignment_user_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspace.id"],
            name=op.f("role_assignment_workspace_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("role_assignment_pk")),
        sa.UniqueConstraint(
            "user_id",
            "group_id",
            "workspace_id",
            "project_id",
            name=op.f("role_assignment_user_id_group_id_workspace_id_project_id_uq"),
            postgresql_nulls_not_distinct=True,
        ),
    )
    op.create_index(op.f("role_assignment_group_id_ix"), "role_assignment", ["group_id"], unique=False)
