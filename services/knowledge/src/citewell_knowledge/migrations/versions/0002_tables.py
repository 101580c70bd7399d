"""Create the tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"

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
        "answer_rating",
        sa.Column("principal_key", TEXT, nullable=False),
        sa.Column("answer_id", TEXT, nullable=False),
        sa.Column("base_id", TEXT, nullable=False),
        sa.Column("question", TEXT, nullable=False),
        sa.Column("helpful", sa.Boolean(), nullable=False),
        sa.Column("comment", TEXT, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("principal_key", "answer_id", "base_id", name=op.f("answer_rating_pk")),
    )
    op.create_index(
        op.f("answer_rating_base_id_created_at_ix"), "answer_rating", ["base_id", "created_at"], unique=False
    )
    op.create_table(
        "blob",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("owner_id", TEXT, nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("blob_pk")),
    )
    op.create_index(op.f("blob_owner_id_ix"), "blob", ["owner_id"], unique=False)
    op.create_table(
        "business_index",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("workspace_id", TEXT, nullable=True),
        sa.Column("project_id", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("business_index_pk")),
    )
    op.create_table(
        "collection",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("embedding_instance_id", TEXT, nullable=False),
        sa.Column("shared_by", TEXT, nullable=True),
        sa.Column("space", TEXT, nullable=True),
        sa.Column("dimensions", sa.Integer(), nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("collection_pk")),
        sa.UniqueConstraint(
            "tenant_id",
            "shared_by",
            "embedding_instance_id",
            name=op.f("collection_tenant_id_shared_by_embedding_instance_id_uq"),
        ),
    )
    op.create_table(
        "corpus",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("collection_id", TEXT, nullable=False),
        sa.Column("next_collection_id", TEXT, nullable=True),
        sa.Column("change_number", sa.BigInteger(), nullable=False),
        sa.Column("vectors_stale", sa.Boolean(), nullable=False),
        sa.Column("vector_error", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("corpus_pk")),
        sa.UniqueConstraint("tenant_id", "kind", "key", name=op.f("corpus_tenant_id_kind_key_uq")),
    )
    op.create_table(
        "corpus_change",
        sa.Column("corpus_id", TEXT, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("source_ids", postgresql.JSONB(), nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("corpus_id", "number", name=op.f("corpus_change_pk")),
    )
    op.create_table(
        "file",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("base_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("attributes", postgresql.JSONB(), nullable=False),
        sa.Column("latest_revision_id", TEXT, server_default="", nullable=False),
        sa.Column("live_revision_id", TEXT, nullable=True),
        sa.Column("enabled", sa.Boolean(), server_default="true", nullable=False),
        sa.Column("disabled_segments", postgresql.JSONB(), server_default="[]", nullable=False),
        sa.Column("deleted_at", TIME, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("file_pk")),
    )
    op.create_index(op.f("file_base_id_deleted_at_ix"), "file", ["base_id", "deleted_at"], unique=False)
    op.create_index(
        op.f("file_base_id_name_ix"),
        "file",
        ["base_id", "name"],
        unique=True,
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "hit_log",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("base_id", TEXT, nullable=False),
        sa.Column("principal_key", TEXT, nullable=False),
        sa.Column("question", TEXT, nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.Column("best_score", sa.Double(), nullable=True),
        sa.Column("passage_ids", sa.ARRAY(sa.BigInteger()), nullable=False),
        sa.Column("source_ids", sa.ARRAY(TEXT), server_default="{}", nullable=False),
        sa.Column("keyword", TEXT, nullable=False),
        sa.Column("vector", TEXT, nullable=False),
        sa.Column("rerank", TEXT, nullable=False),
        sa.Column("milliseconds", sa.Double(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("hit_log_pk")),
    )
    op.create_index(op.f("hit_log_base_id_created_at_ix"), "hit_log", ["base_id", "created_at"], unique=False)
    op.create_index(op.f("hit_log_principal_key_ix"), "hit_log", ["principal_key"], unique=False)
    op.create_table(
        "missing_vectors",
        sa.Column("passage_id", sa.BigInteger(), nullable=False),
        sa.Column("collection_id", TEXT, nullable=False),
        sa.Column("corpus_id", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("passage_id", "collection_id", name=op.f("missing_vectors_pk")),
    )
    op.create_index(
        op.f("missing_vectors_corpus_id_collection_id_passage_id_ix"),
        "missing_vectors",
        ["corpus_id", "collection_id", "passage_id"],
        unique=False,
    )
    op.create_table(
        "passage",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("corpus_id", TEXT, nullable=False),
        sa.Column("source_id", TEXT, nullable=False),
        sa.Column("revision_id", TEXT, nullable=False),
        sa.Column("ordinal", sa.Integer(), nullable=False),
        sa.Column("live", sa.Boolean(), nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("context", TEXT, nullable=False),
        sa.Column("children", postgresql.JSONB(), nullable=False),
        sa.Column("locator", postgresql.JSONB(), nullable=False),
        sa.Column("terms", TEXT, nullable=False),
        sa.Column("digest", sa.LargeBinary(), server_default="", nullable=False),
        sa.Column("start", sa.Integer(), server_default="0", nullable=False),
        sa.Column("gap", TEXT, server_default="", nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("passage_pk")),
    )
    op.create_index(
        op.f("passage_corpus_id_source_id_ordinal_ix"),
        "passage",
        ["corpus_id", "source_id", "ordinal"],
        unique=False,
    )
    op.create_table(
        "projected_memory",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=True),
        sa.Column("corpus_id", TEXT, nullable=True),
        sa.Column("projected_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("projected_memory_pk")),
    )
    op.create_index(op.f("projected_memory_corpus_id_ix"), "projected_memory", ["corpus_id"], unique=False)
    op.create_table(
        "reclamation_intent",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("target", TEXT, nullable=False),
        sa.Column("store", TEXT, nullable=True),
        sa.Column("hold_target", TEXT, nullable=True),
        sa.Column("written_at", TIME, nullable=True),
        sa.Column("uncertain", sa.Boolean(), nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("detail", TEXT, nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("reclamation_intent_pk")),
    )
    op.create_index(op.f("reclamation_intent_due_at_ix"), "reclamation_intent", ["due_at"], unique=False)
    op.create_table(
        "spare_vector",
        sa.Column("corpus_id", TEXT, nullable=False),
        sa.Column("source_id", TEXT, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("collection_id", TEXT, nullable=False),
        sa.Column("embedding", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("corpus_id", "source_id", "digest", name=op.f("spare_vector_pk")),
    )
    op.create_index(op.f("spare_vector_digest_ix"), "spare_vector", ["digest"], unique=False)
    op.create_table(
        "upload",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("base_id", TEXT, nullable=False),
        sa.Column("sender", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("received", sa.BigInteger(), nullable=False),
        sa.Column("part_ids", postgresql.JSONB(), nullable=False),
        sa.Column("part_digests", postgresql.JSONB(), nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("upload_pk")),
        sa.UniqueConstraint(
            "base_id",
            "sender",
            "name",
            "size",
            "sha256",
            name=op.f("upload_base_id_sender_name_size_sha256_uq"),
        ),
    )
    op.create_table(
        "base",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("code", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("settings", postgresql.JSONB(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("segmenting_changed_at", TIME, nullable=True),
        sa.Column("deleted_at", TIME, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.Column("tenant_id", TEXT, nullable=False),
        sa.Column("workspace_id", TEXT, nullable=True),
        sa.Column("project_id", TEXT, nullable=True),
        sa.ForeignKeyConstraint(["id"], ["corpus.id"], name=op.f("base_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("base_pk")),
    )
    op.create_index(
        op.f("base_tenant_id_code_ix"),
        "base",
        ["tenant_id", "code"],
        unique=True,
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "business_reference",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("index_id", TEXT, nullable=False),
        sa.Column("source_system", TEXT, nullable=False),
        sa.Column("resource_type", TEXT, nullable=False),
        sa.Column("resource_id", TEXT, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("digest", TEXT, nullable=True),
        sa.Column("missing", sa.Boolean(), nullable=False),
        sa.Column("resolver_key", TEXT, nullable=False),
        sa.Column("attributes", postgresql.JSONB(), nullable=False),
        sa.Column("audience", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("owner_key", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["index_id"],
            ["business_index.id"],
            name=op.f("business_reference_index_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("business_reference_pk")),
        sa.UniqueConstraint(
            "index_id", "source_system", "resource_type", "resource_id", name="business_record_uq"
        ),
    )
    op.create_index(
        "business_narrowed_ix",
        "business_reference",
        ["index_id"],
        unique=False,
        postgresql_where=sa.text("audience <> '{}'"),
    )
    op.create_index(
        "business_open_ix",
        "business_reference",
        ["index_id"],
        unique=False,
        postgresql_where=sa.text("audience = '{}' AND digest IS NOT NULL"),
    )
    op.create_index(
        op.f("business_reference_audience_ix"),
        "business_reference",
        ["audience"],
        unique=False,
        postgresql_using="gin",
    )
    op.create_index(
        op.f("business_reference_owner_key_ix"), "business_reference", ["owner_key"], unique=False
    )
    op.create_table(
        "file_revision",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("file_id", TEXT, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("media_type", TEXT, nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("original_id", TEXT, nullable=False),
        sa.Column("options", postgresql.JSONB(), nullable=False),
        sa.Column("encrypted_password", sa.LargeBinary(), nullable=True),
        sa.Column("artifact_id", TEXT, nullable=True),
        sa.Column("edited", sa.Boolean(), nullable=False),
        sa.Column("reading", postgresql.JSONB(), nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("error_code", TEXT, nullable=True),
        sa.Column("error_detail", TEXT, nullable=True),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("segments", sa.Integer(), nullable=False),
        sa.Column("batch", TEXT, nullable=True),
        sa.Column("run", TEXT, nullable=True),
        sa.Column("collection_id", TEXT, nullable=True),
        sa.Column("deadline", TIME, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["file_id"], ["file.id"], name=op.f("file_revision_file_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("file_revision_pk")),
        sa.UniqueConstraint("file_id", "number", name=op.f("file_revision_file_id_number_uq")),
    )
    op.create_index(
        op.f("file_revision_batch_id_ix"),
        "file_revision",
        ["batch", "id"],
        unique=False,
        postgresql_where=sa.text("batch IS NOT NULL"),
    )
    op.create_table(
        "summary_set",
        sa.Column("conversation_id", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("corpus_id", TEXT, nullable=False),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(
            ["corpus_id"], ["corpus.id"], name=op.f("summary_set_corpus_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("conversation_id", name=op.f("summary_set_pk")),
        sa.UniqueConstraint("corpus_id", name=op.f("summary_set_corpus_id_uq")),
    )
    op.create_index(op.f("summary_set_owner_ix"), "summary_set", ["owner"], unique=False)
    op.create_table(
        "file_grant",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("base_id", TEXT, nullable=False),
        sa.Column("holder", TEXT, nullable=False),
        sa.Column("file_id", TEXT, nullable=True),
        sa.Column("prefix", TEXT, nullable=True),
        sa.Column("prefix_digest", TEXT, nullable=True),
        sa.Column("created_at", TIME, server_default=sa.text("now()"), nullable=False),
        sa.CheckConstraint("num_nonnulls(file_id, prefix) = 1", name="file_grant_one_target"),
        sa.ForeignKeyConstraint(
            ["base_id"], ["base.id"], name=op.f("file_grant_base_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["file_id"], ["file.id"], name=op.f("file_grant_file_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("file_grant_pk")),
        sa.UniqueConstraint(
            "holder",
            "base_id",
            "file_id",
            "prefix_digest",
            name=op.f("file_grant_holder_base_id_file_id_prefix_digest_uq"),
            postgresql_nulls_not_distinct=True,
        ),
    )
    op.create_index(op.f("file_grant_base_id_ix"), "file_grant", ["base_id"], unique=False)
    op.create_index(op.f("file_grant_file_id_ix"), "file_grant", ["file_id"], unique=False)
