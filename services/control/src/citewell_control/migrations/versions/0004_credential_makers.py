"""Record which credential made each. Stored keys get none, since they were promised a separate revocation."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("credential", sa.Column("made_with", sa.Text(collation="C")))
    op.create_index("credential_made_with_ix", "credential", ["made_with"])
