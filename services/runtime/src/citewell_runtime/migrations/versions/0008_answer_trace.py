"""Store the trace of an answer, and whether its text was truncated."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("turn", sa.Column("truncated", sa.Boolean(), nullable=False, server_default="false"))
    op.add_column("turn", sa.Column("trace", JSONB(), nullable=False, server_default="{}"))
