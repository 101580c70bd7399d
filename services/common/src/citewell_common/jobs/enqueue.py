"""Inserts a job in the same transaction as the change that requires it."""

from datetime import timedelta

from sqlalchemy import func
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import run_after_commit
from citewell_common.jobs.kinds import JobKind, PayloadT
from citewell_common.jobs.models import IS_UNCLAIMED, Job
from citewell_common.observability.logs import request_id


async def enqueue_job(
    session: AsyncSession,
    kind: JobKind[PayloadT],
    tenant_id: str,
    payload: PayloadT,
    *,
    key: str | None = None,
    delay: float = 0,
) -> str:
    """Enqueue a job that is due after `delay` seconds, and return its id.

    Unclaimed jobs with the same `kind` and `key` are merged. A new one waits for a running one to end.
    """
    statement = insert(Job).values(
        kind=kind.name,
        queue=kind.queue.name,
        tenant_id=tenant_id,
        key=key,
        payload=payload.model_dump(mode="json", exclude_none=True),
        request_id=request_id.get(),
        run_at=func.now() + timedelta(seconds=delay),
    )
    if key is not None:
        # The update locks the existing job, so it cannot run before this transaction commits.
        statement = statement.on_conflict_do_update(
            index_elements=[Job.kind, Job.key],
            index_where=IS_UNCLAIMED,
            set_={"run_at": func.least(Job.run_at, statement.excluded.run_at)},
        )
    if not delay:
        run_after_commit(session, lambda db: db.notify_queue(kind.queue.name))
    return (await session.execute(statement.returning(Job.id))).scalar_one()
