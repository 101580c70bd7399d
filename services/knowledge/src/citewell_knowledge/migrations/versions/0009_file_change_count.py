"""Count the changes to a file for `stateRevision`, and order both indexes on `base_id` by name."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("file", sa.Column("change_count", sa.Integer(), server_default="0", nullable=False))
    op.create_index("file_base_id_name_deleted_at_ix", "file", ["base_id", "name", "deleted_at"])
    op.drop_index("file_base_id_deleted_at_ix", "file")
