"""Store when each projected memory became true, and index memories in the order of their creation."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

# An id starts with its time of creation, in microseconds. Control's outbox corrects the time of a keyed memory.
_FILL_TIMES_SQL = """
UPDATE projected_memory SET valid_from = CASE WHEN id ~ '^[0-9a-f]{29}$'
    THEN to_timestamp(('x000' || left(id, 13))::bit(64)::bigint / 1e6) ELSE projected_at END
WHERE version IS NOT NULL
"""


def upgrade() -> None:
    op.add_column("projected_memory", sa.Column("valid_from", sa.DateTime(timezone=True), nullable=True))
    op.add_column("projected_memory", sa.Column("restated_at", sa.DateTime(timezone=True), nullable=True))
    op.execute(_FILL_TIMES_SQL)
    op.drop_index("projected_memory_corpus_id_ix", "projected_memory")
    op.create_index("projected_memory_corpus_id_id_ix", "projected_memory", ["corpus_id", "id"])
