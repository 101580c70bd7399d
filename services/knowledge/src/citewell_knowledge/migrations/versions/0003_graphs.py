"""Only a large collection of one corpus keeps its HNSW graph."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# 512 million values of two bytes.
_LARGE_BYTES = 1_024_000_000
_GRAPHS = """
SELECT c.id, graph.relname, c.shared_by IS NULL AND pg_table_size(i.indrelid) > :large
FROM collection c JOIN pg_index i ON i.indrelid = to_regclass('vectors_' || c.id)
JOIN pg_class graph ON graph.oid = i.indexrelid JOIN pg_am ON pg_am.oid = graph.relam WHERE amname = 'hnsw'
"""


def upgrade() -> None:
    op.add_column("collection", sa.Column("has_graph", sa.Boolean(), server_default="false", nullable=False))
    connection = op.get_bind()
    for id_, graph, stays in connection.execute(sa.text(_GRAPHS), {"large": _LARGE_BYTES}).all():
        if stays:
            op.execute(f'ALTER INDEX "{graph}" RENAME TO vectors_{id_}_graph')
            connection.execute(sa.text("UPDATE collection SET has_graph = true WHERE id = :id"), {"id": id_})
        else:
            op.drop_index(graph)
