"""Index the revisions that are pending or failed."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    condition = sa.text("status IN ('QUEUED', 'PROCESSING', 'FAILED')")
    op.create_index("file_revision_status_ix", "file_revision", ["status"], postgresql_where=condition)
