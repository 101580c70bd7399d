"""Add the daily token budget of embedding applications. Existing applications have none."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("embed_app", sa.Column("tokens_per_day", sa.BigInteger(), nullable=True))
