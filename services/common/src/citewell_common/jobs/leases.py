"""Claims, renews and releases job leases."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic

from psycopg.errors import UniqueViolation
from sqlalchemy import ColumnElement, and_, delete, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.db.database import Database, run_after_commit
from citewell_common.jobs.kinds import JobKind, LeaseLost, PayloadT
from citewell_common.jobs.models import Job
from citewell_contracts.access import Caller

_NEXT_DUE_SQL = """
SELECT id FROM job AS due
WHERE queue = %(queue)s AND NOT dead AND run_at <= now() AND kind = ANY(%(kinds)s) {tenants}
  AND tenant_id <> ALL(%(excluded)s::text[])
  AND (key IS NULL OR NOT EXISTS (
    SELECT FROM job WHERE leased AND kind = due.kind AND key = due.key AND id <> due.id))
ORDER BY tenant_id, run_at LIMIT 1 FOR UPDATE SKIP LOCKED
"""
# Round-robin over tenants, so that one tenant's bulk import cannot delay another's single file.
_CLAIM_SQL = f"""
UPDATE job SET leased = true, fence = fence + 1, attempts = attempts + 1,
               run_at = now() + make_interval(secs => %(lease)s)
WHERE id = coalesce(({_NEXT_DUE_SQL.format(tenants="AND tenant_id > %(after)s")}),
                    ({_NEXT_DUE_SQL.format(tenants="")}))
RETURNING kind, id, tenant_id, payload, request_id, fence, attempts
"""
_RENEW_SQL = """
UPDATE job SET run_at = now() + make_interval(secs => %s) WHERE id = %s AND fence = %s AND leased RETURNING id
"""
_RELEASE_SQL = """
UPDATE job SET leased = false, run_at = now() + make_interval(secs => %s), attempts = %s, last_error = %s
WHERE id = %s AND fence = %s
"""


@dataclass
class RunningJob(Generic[PayloadT]):
    """One attempt at a job. `fence` is the fencing token of its lease."""

    app: AppContext
    kind: JobKind[PayloadT]
    id: str
    tenant_id: str
    raw_payload: dict[str, Any]
    request_id: str
    fence: int
    attempts: int
    is_finished: bool = False

    @cached_property
    def payload(self) -> PayloadT:
        return self.kind.payload_type.model_validate(self.raw_payload)

    @property
    def db(self) -> Database:
        return self.app.db

    @property
    def caller(self) -> Caller:
        return Caller.create_system_caller(self.tenant_id)

    @property
    def lease_condition(self) -> ColumnElement[bool]:
        """Matches the job's row only while this attempt holds an unexpired lease on it."""
        return and_(
            Job.id == self.id, Job.fence == self.fence, Job.leased, Job.run_at > func.clock_timestamp()
        )

    async def confirm_lease(self, session: AsyncSession) -> None:
        """Lock the job's row until the transaction ends. Raise `LeaseLost` if the lease is not held."""
        if not await session.scalar(select(Job.id).where(self.lease_condition).with_for_update()):
            raise LeaseLost

    async def mark_finished(self, session: AsyncSession) -> None:
        """Delete the job atomically with the writes of `session`. Raise `LeaseLost` if the lease is not held."""
        if not await session.scalar(delete(Job).where(self.lease_condition).returning(Job.id)):
            raise LeaseLost

        def set_finished(_: Database) -> None:
            self.is_finished = True

        run_after_commit(session, set_finished)

    async def renew_lease(self) -> bool:
        lease_seconds = self.app.settings.job_lease_seconds
        return bool(await self.db.fetch_rows(_RENEW_SQL, [lease_seconds, self.id, self.fence]))

    async def release_lease(self, delay: float, attempts: int, error: str | None = None) -> None:
        await self.db.fetch_rows(_RELEASE_SQL, [delay, attempts, error, self.id, self.fence])

    async def delete_row(self) -> None:
        await self.db.fetch_rows("DELETE FROM job WHERE id = %s AND fence = %s", [self.id, self.fence])


async def claim_job(
    app: AppContext,
    queue: str,
    kinds: Mapping[str, JobKind[Any]],
    after_tenant: str = "",
    excluded_tenants: Collection[str] = (),
) -> RunningJob[Any] | None:
    """Lease the next due job in `queue`, preferring tenants after `after_tenant`. `kinds` is keyed by name."""
    lease_seconds = app.settings.job_lease_seconds
    parameters = {
        "queue": queue,
        "kinds": list(kinds),
        "after": after_tenant,
        "lease": lease_seconds,
        "excluded": list(excluded_tenants),
    }
    try:
        rows = await app.db.fetch_rows(_CLAIM_SQL, parameters)
    except UniqueViolation:  # Another worker concurrently claimed a job with the same key.
        return await claim_job(app, queue, kinds, after_tenant, excluded_tenants)
    if not rows:
        return None
    kind_name, *columns = rows[0]
    return RunningJob(app, kinds[kind_name], *columns)
