"""Record which request deleted a file, and whether `citewell sync` manages it."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

# Earlier releases recorded only a time per file. Files deleted less than a second apart form one deletion.
_GROUP_DELETIONS_SQL = """
WITH gaps AS (
    SELECT id, base_id, deleted_at,
           deleted_at - lag(deleted_at) OVER (PARTITION BY base_id ORDER BY deleted_at) AS gap
    FROM file WHERE deleted_at IS NOT NULL
), deletions AS (
    SELECT id, count(*) FILTER (WHERE gap >= interval '1 second')
               OVER (PARTITION BY base_id ORDER BY deleted_at) AS number
    FROM gaps
)
UPDATE file SET deletion_id = 'migrated-' || deletions.number FROM deletions WHERE deletions.id = file.id
"""


def upgrade() -> None:
    op.add_column("file", sa.Column("deletion_id", sa.Text(collation="C"), nullable=True))
    op.add_column("file", sa.Column("synced", sa.Boolean(), server_default="false", nullable=False))
    op.execute(_GROUP_DELETIONS_SQL)
