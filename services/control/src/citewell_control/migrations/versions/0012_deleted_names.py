"""Index the audit events that keep the name of a deleted workspace, project or group."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_index(
        "audit_event_deleted_name_ix",
        "audit_event",
        ["tenant_id", "action"],
        postgresql_where=sa.text("resource ? 'deletedName'"),
    )
