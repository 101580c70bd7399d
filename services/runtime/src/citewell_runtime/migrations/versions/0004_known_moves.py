"""Record which moves of its bases an agent's author knew of."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("agent", sa.Column("known_moves", postgresql.JSONB()))
