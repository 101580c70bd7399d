"""The registry of a feature's job handlers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.jobs.kinds import JobKind, JobPayload, PayloadT
from citewell_common.jobs.leases import RunningJob
from citewell_common.registry import create_registration_decorator, merge_entries
from citewell_contracts.problems import Problem

JobHandler = Callable[[RunningJob[PayloadT]], Awaitable[None]]
FailureHandler = Callable[[AsyncSession, RunningJob[PayloadT], Problem], Awaitable[None]]
StartupHook = Callable[[AppContext], Awaitable[None]]


@dataclass
class JobRouter:
    """Each `tasks.py` defines one, and the service's `app.py` lists them all."""

    handlers: dict[JobKind[Any], JobHandler[Any]] = field(default_factory=dict)
    failure_handlers: dict[JobKind[Any], FailureHandler[Any]] = field(default_factory=dict)
    startup_hooks: list[StartupHook] = field(default_factory=list)

    def handle_job(self, kind: JobKind[PayloadT]) -> Callable[[JobHandler[PayloadT]], JobHandler[PayloadT]]:
        """Register the handler of `kind`. Delivery is at least once, so the handler must be idempotent."""
        return create_registration_decorator(self.handlers, kind)

    def handle_failure(
        self, kind: JobKind[PayloadT]
    ) -> Callable[[FailureHandler[PayloadT]], FailureHandler[PayloadT]]:
        """Register a handler that records the final failure, in the transaction that deletes the job.

        Without one, a failed job is kept and marked as dead.
        """
        return create_registration_decorator(self.failure_handlers, kind)

    def run_periodically(
        self, interval_seconds: float, name: str
    ) -> Callable[[JobHandler[JobPayload]], JobHandler[JobPayload]]:
        """Register a handler that runs every `interval_seconds`, on one worker at a time."""
        return self.handle_job(
            JobKind(name, JobPayload, max_attempts=None, interval_seconds=interval_seconds)
        )

    def register_startup_hook(self, hook: StartupHook) -> StartupHook:
        """Run `hook` in the worker process before it claims jobs."""
        self.startup_hooks.append(hook)
        return hook

    def include_router(self, other: "JobRouter") -> None:
        merge_entries(self.handlers, other.handlers)
        merge_entries(self.failure_handlers, other.failure_handlers)
        self.startup_hooks += other.startup_hooks
