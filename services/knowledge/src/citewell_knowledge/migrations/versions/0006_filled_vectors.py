"""The change log names the passages whose vectors were filled in."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("corpus_change", sa.Column("filled_ids", JSONB(), server_default="[]", nullable=False))
