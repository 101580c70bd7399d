"""The `job` table."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CommonTable, CreatedAt, PrimaryId

IS_UNCLAIMED = text("fence = 0")


class Job(CommonTable):
    __tablename__ = "job"
    __table_args__ = (
        Index("job_due_ix", "queue", "tenant_id", "run_at", postgresql_where=text("NOT dead")),
        Index("job_unclaimed_key_uq", "kind", "key", unique=True, postgresql_where=IS_UNCLAIMED),
        Index("job_leased_key_uq", "kind", "key", unique=True, postgresql_where=text("leased")),
    )

    id: Mapped[PrimaryId]
    kind: Mapped[str]
    queue: Mapped[str]
    tenant_id: Mapped[str]
    key: Mapped[str | None]
    payload: Mapped[dict[str, Any]]
    request_id: Mapped[str]
    # While the job is leased, this is the lease's expiry time, so the job is due again if its worker dies.
    run_at: Mapped[datetime]
    leased: Mapped[bool] = mapped_column(server_default="false")
    fence: Mapped[int] = mapped_column(server_default="0")
    attempts: Mapped[int] = mapped_column(server_default="0")
    dead: Mapped[bool] = mapped_column(server_default="false")
    last_error: Mapped[str | None]
    created_at: Mapped[CreatedAt]
