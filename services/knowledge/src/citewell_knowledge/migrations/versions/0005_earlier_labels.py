"""Keep the names and metadata that are replaced under a hold."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0005"
down_revision = "0004"

TEXT = sa.Text(collation="C")


def upgrade() -> None:
    file = sa.ForeignKey("file.id", name="earlier_label_file_id_fk", ondelete="CASCADE")
    op.create_table(
        "earlier_label",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("file_id", TEXT, file, nullable=False),
        sa.Column("base_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("attributes", postgresql.JSONB(), nullable=False),
        sa.Column("replaced_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name="earlier_label_pk"),
    )
    op.create_index("earlier_label_file_id_ix", "earlier_label", ["file_id"])
