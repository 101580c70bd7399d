"""Record refused uploads, and which metadata of a file came from its document."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0008"
down_revision = "0007"

TEXT = sa.Text(collation="C")


def upgrade() -> None:
    for name in ("extracted_attributes", "upload_error"):
        op.add_column("file", sa.Column(name, postgresql.JSONB(), server_default="{}", nullable=False))
    base = sa.ForeignKey("base.id", name="refused_upload_base_id_fk", ondelete="CASCADE")
    op.create_table(
        "refused_upload",
        sa.Column("base_id", TEXT, base, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("code", TEXT, nullable=False),
        sa.Column("detail", TEXT, nullable=False),
        sa.Column("refused_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("base_id", "name", name="refused_upload_pk"),
    )
