"""Add the state of each corpus's copy in Milvus."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "milvus_copy",
        sa.Column("corpus_id", sa.Text(collation="C"), primary_key=True),
        sa.Column("tenant_id", sa.Text(collation="C"), nullable=False),
        sa.Column("copy_key", sa.BigInteger(), nullable=False),
        sa.Column("synced_number", sa.BigInteger(), nullable=False),
        sa.Column("started_number", sa.BigInteger(), nullable=False),
        sa.Column("dimensions", sa.Integer(), nullable=True),
        sa.Column("scan_number", sa.BigInteger(), nullable=False),
        sa.Column("scan_cursor", sa.Text(collation="C"), nullable=True),
    )
    op.create_index("ix_corpus_copied", "corpus", ["id"], postgresql_where="kind IN ('BASE', 'BUSINESS')")
