"""Record when a base was moved."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("base", sa.Column("moved_at", sa.DateTime(timezone=True)))
