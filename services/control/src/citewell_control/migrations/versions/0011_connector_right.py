"""Give the CONNECTOR_MANAGE right to existing tenant-wide admins, and store users' verified email addresses."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_GRANT_RIGHT_SQL = """
UPDATE user_account SET rights = rights || '["CONNECTOR_MANAGE"]'
WHERE id IN (
    SELECT coalesce(role_assignment.user_id, membership.user_id)
    FROM role_assignment LEFT JOIN membership USING (group_id)
    WHERE role = 'ADMIN' AND workspace_id IS NULL AND coalesce(membership.expires_at > now(), true)
)
"""


def upgrade() -> None:
    op.execute(_GRANT_RIGHT_SQL)
    op.add_column("user_account", sa.Column("verified_email", sa.Text(collation="C"), nullable=True))
