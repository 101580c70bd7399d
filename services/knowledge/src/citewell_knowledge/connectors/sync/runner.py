"""Executes the phases of a run. Each phase commits its progress, so a later attempt resumes it."""

from datetime import UTC, datetime, timedelta

from citewell_common.jobs.kinds import RetryLater
from citewell_contracts.knowledge.connectors import RunPhase, SourceThrottled
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors.scheduling import fail_run
from citewell_knowledge.connectors.sync import completion
from citewell_knowledge.connectors.sync.fetching import fetch_pending_items
from citewell_knowledge.connectors.sync.listing import list_source
from citewell_knowledge.connectors.sync.source import RunInterrupted, open_source_session
from citewell_knowledge.connectors.sync.state import RunJob, begin_run_transaction

# A run that is throttled past this age fails. The next run does not fetch its stored items again.
_MAX_THROTTLED_AGE = timedelta(days=1)


async def execute_run(job: RunJob) -> None:
    async with begin_run_transaction(job) as locked:
        connector, phase = locked.connector, locked.run.phase
    if phase in (RunPhase.LISTING, RunPhase.FETCHING):
        try:
            async with open_source_session(job.app, connector) as source:
                if phase == RunPhase.LISTING:
                    await list_source(job, source)
                await fetch_pending_items(job, source)
        except RunInterrupted as interruption:
            await _postpone_or_fail_run(job, interruption.problem)
            return
    if phase != RunPhase.INDEXING:
        await completion.delete_unlisted_files(job)
    await completion.wait_for_imports(job)


async def _postpone_or_fail_run(job: RunJob, problem: Problem) -> None:
    delay_seconds = problem.retry_after or 0
    resume_at = datetime.now(UTC) + timedelta(seconds=delay_seconds)
    async with begin_run_transaction(job) as locked:
        if not isinstance(problem, SourceThrottled) or resume_at > locked.run.created_at + _MAX_THROTTLED_AGE:
            await completion.record_item_errors(locked)
            await fail_run(locked.session, locked.connector, locked.run, problem)
            return
        locked.run.throttled_until = resume_at
    raise RetryLater(delay_seconds)
