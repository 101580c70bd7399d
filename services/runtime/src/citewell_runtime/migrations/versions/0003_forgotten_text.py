"""Mark the text that rests on a deleted memory, and have what is stored already reviewed."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table, has_text in (
        ("turn", "answer <> ''"),
        ("compaction", "(summary IS NOT NULL OR recent_turns <> 'null')"),
    ):
        op.add_column(table, sa.Column("forgotten", sa.Boolean(), server_default="false", nullable=False))
        op.create_index(
            f"{table}_id_ix", table, ["id"], postgresql_where=sa.text(f"forgotten AND {has_text}")
        )
    op.execute("""
        INSERT INTO job (id, kind, queue, tenant_id, key, payload, request_id, run_at)
        SELECT gen_random_uuid(), 'memory.review', 'upkeep', tenant_id, owner,
               jsonb_build_object('owner', owner), '', now()
        FROM (
            SELECT tenant_id, owner FROM turn WHERE sources @> '[["MEMORY"]]'
            UNION
            SELECT tenant_id, owner FROM compaction JOIN conversation ON conversation.id = conversation_id
            WHERE sources @> '[["MEMORY"]]'
        ) AS owners
    """)
