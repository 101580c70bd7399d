"""Record the archive from which a file was extracted."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("file", sa.Column("archive_name", sa.Text(collation="C"), nullable=True))
