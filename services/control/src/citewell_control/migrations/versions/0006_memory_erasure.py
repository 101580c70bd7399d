"""Record each owner's latest erase-all, which redacts more answers than the deletion of one memory."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

# The redaction that an earlier erase-all requires may still be pending.
_COPY_ERASURES_SQL = """
INSERT INTO memory_erasure (owner, max_memory_id)
SELECT concat_ws(':', tenant_id, domain, subject), max(id) FROM audit_event
WHERE action = 'memory.erase-all' AND outcome = 'DONE' GROUP BY 1
"""


def upgrade() -> None:
    op.create_table(
        "memory_erasure",
        sa.Column("owner", sa.Text(collation="C"), nullable=False),
        sa.Column("max_memory_id", sa.Text(collation="C"), nullable=False),
        sa.PrimaryKeyConstraint("owner", name="memory_erasure_pk"),
    )
    op.execute(_COPY_ERASURES_SQL)
