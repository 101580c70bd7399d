"""Store the knowledge bases of a conversation, and whether an answer's search had no granted file."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("conversation", sa.Column("bases", JSONB(), nullable=False, server_default="[]"))
    op.add_column("turn", sa.Column("no_grant", sa.Boolean(), nullable=False, server_default="false"))
