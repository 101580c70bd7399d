"""Store the confidence of an answer and its related passages."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("turn", sa.Column("confidence", sa.Double()))
    op.add_column("turn", sa.Column("calibration", sa.Text()))
    op.add_column("turn", sa.Column("related", JSONB(), nullable=False, server_default="[]"))
