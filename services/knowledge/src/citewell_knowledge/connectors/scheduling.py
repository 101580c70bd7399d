"""Starts and ends runs. Each function requires the connector's row to be locked."""

from datetime import UTC, datetime, timedelta

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, Queue
from citewell_contracts.knowledge.connectors import RunCounts, RunState
from citewell_contracts.knowledge.webhooks import EventType
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors import repository
from citewell_knowledge.events import publish_base_events
from citewell_knowledge.models.connectors import ConnectorRun, StoredConnector


class RunPayload(JobPayload):
    base_id: str
    connector_id: str
    run_id: str


# A run mostly waits for its source, so a worker can hold many.
RUN_JOB = JobKind("connector.run", RunPayload, Queue("connectors", 12, reserved_slots=12))


async def find_active_run(session: AsyncSession, connector: StoredConnector) -> ConnectorRun | None:
    run = await repository.find_run(session, connector, connector.last_run_id)
    return run if run and run.state == RunState.RUNNING else None


async def start_run(
    session: AsyncSession, tenant_id: str, connector: StoredConnector, confirmed_deletions: int = 0
) -> ConnectorRun:
    """Create a run with its job, or return the active run."""
    connector.next_run_at = None
    if run := await find_active_run(session, connector):
        run.confirmed_deletions = max(run.confirmed_deletions, confirmed_deletions)
        return run
    run = ConnectorRun(connector_id=connector.id, confirmed_deletions=confirmed_deletions)
    session.add(run)
    await session.flush()
    connector.last_run_id = run.id
    await repository.delete_old_runs(session, connector.id)
    payload = RunPayload(base_id=connector.base_id, connector_id=connector.id, run_id=run.id)
    await enqueue_job(session, RUN_JOB, tenant_id, payload)
    return run


def schedule_next_run(connector: StoredConnector, max_delay_seconds: float = float("inf")) -> None:
    interval = connector.interval_seconds
    delay = timedelta(seconds=min(interval, max_delay_seconds)) if interval else None
    connector.next_run_at = datetime.now(UTC) + delay if delay else None


async def end_run(
    session: AsyncSession, connector: StoredConnector, run: ConnectorRun, state: RunState
) -> None:
    run.state, run.finished_at = state, datetime.now(UTC)
    schedule_next_run(connector)
    data = {
        "connectorId": connector.id,
        "runId": run.id,
        "state": state,
        "errorCode": run.error_code,
        "counts": RunCounts(**run.counts),
    }
    await publish_base_events(session, connector.base_id, EventType.CONNECTOR_RUN_FINISHED, [data])


async def fail_run(
    session: AsyncSession, connector: StoredConnector, run: ConnectorRun, problem: Problem
) -> None:
    run.error_code, run.error_detail = problem.code, problem.detail
    await end_run(session, connector, run, RunState.FAILED)
