"""Store the SCIM documents of users and groups, and the external id that joins SCIM with OpenID sign-in."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for table in ("user_account", "user_group"):
        op.add_column(table, sa.Column("scim_document", JSONB()))
    op.add_column("user_account", sa.Column("external_id", sa.Text(collation="C")))
    op.create_unique_constraint(
        "user_account_tenant_id_external_id_uq", "user_account", ["tenant_id", "external_id"]
    )
