"""Add directory ids to source identities, and the policy of an item's outdated content."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("source_identity", sa.Column("directory_holder", sa.Text(collation="C")))
    op.create_index(
        "source_identity_base_id_directory_holder_ix", "source_identity", ["base_id", "directory_holder"]
    )
    op.add_column("connector_item", sa.Column("previous_policy_id", sa.Text(collation="C")))
