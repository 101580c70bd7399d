"""Let memberships from an OpenID claim lapse. Stored ones get the default period, starting now."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("membership", sa.Column("expires_at", sa.DateTime(timezone=True)))
    op.execute("UPDATE membership SET expires_at = now() + interval '72 hours' WHERE from_provider")
