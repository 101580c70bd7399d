"""Let a reparsed revision keep the age of its content.

Stored revisions keep their own age, because an earlier one would let a policy destroy them without a preview.
"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("file_revision", sa.Column("content_created_at", sa.DateTime(timezone=True)))
