"""The transactions in which a run changes its state."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.jobs.leases import RunningJob
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors.repository import find_connector
from citewell_knowledge.connectors.scheduling import RunPayload, find_active_run
from citewell_knowledge.models.connectors import ConnectorRun, RunError, StoredConnector
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

RunJob = RunningJob[RunPayload]

_MAX_ERROR_TEXT_LENGTH = 1024


class RunEnded(Exception):
    """The run was cancelled, or its connector or knowledge base was deleted."""


def sanitize_text(text: str, max_length: int = _MAX_ERROR_TEXT_LENGTH) -> str:
    """Truncate text from a source, and replace the characters that PostgreSQL cannot store."""
    return text[:max_length].encode(errors="replace").decode().replace("\0", "?")


@dataclass(frozen=True, slots=True)
class LockedRun:
    """An active run. It is valid until the transaction of `session` ends."""

    app: AppContext
    session: AsyncSession
    knowledge_base: KnowledgeBase
    connector: StoredConnector
    run: ConnectorRun

    def record_errors(self, errors: Iterable[tuple[str, Problem]]) -> None:
        """Add each (name, problem) pair to the run's errors."""
        for name, problem in errors:
            detail = sanitize_text(problem.detail)
            self.session.add(
                RunError(run_id=self.run.id, name=sanitize_text(name), code=problem.code, detail=detail)
            )
            self.run.increment_counts(failed=1)


async def lock_run(session: AsyncSession, job: RunJob) -> LockedRun:
    """Lock the knowledge base (shared) and the connector. Raise `RunEnded` unless the run is active."""
    payload = job.payload
    knowledge_base = await session.get(
        KnowledgeBase, payload.base_id, with_for_update={"read": True, "of": KnowledgeBase}
    )
    connector = await find_connector(session, payload.base_id, payload.connector_id, lock=True)
    run = await find_active_run(session, connector) if connector else None
    if not (knowledge_base and connector and run) or knowledge_base.deleted_at or run.id != payload.run_id:
        raise RunEnded
    return LockedRun(job.app, session, knowledge_base, connector, run)


@asynccontextmanager
async def begin_run_transaction(job: RunJob) -> AsyncIterator[LockedRun]:
    """Begin a transaction that commits only while the run is active and `job` holds its lease."""
    async with job.db.begin_transaction() as session:
        yield await lock_run(session, job)
        await job.confirm_lease(session)
