"""Declarations of job kinds, queues and payloads."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from citewell_contracts.wire import Wire


@dataclass(frozen=True, slots=True)
class Queue:
    name: str
    # The number of jobs that one worker runs concurrently.
    concurrency: int = 4
    # Further jobs that it runs only for tenants without a running job. A queue whose jobs wait for a tenant's
    # provider needs these, so that a hung provider cannot block the other tenants.
    reserved_slots: int = 0


DEFAULT_QUEUE = Queue("upkeep")


class JobPayload(Wire):
    """Base class of job payloads, and the payload of a job without parameters.

    A payload holds ids and no user content. Its JSON keys are stored, so they must not change.
    """


PayloadT = TypeVar("PayloadT", bound=JobPayload)


@dataclass(frozen=True)
class JobKind(Generic[PayloadT]):
    name: str
    payload_type: type[PayloadT]
    queue: Queue = DEFAULT_QUEUE
    # None retries indefinitely, even after a permanent error.
    max_attempts: int | None = 20
    max_backoff_seconds: float = 60
    interval_seconds: float | None = None


class RetryLater(Exception):
    """Raised by a handler to reschedule its job after `delay_seconds` without counting an attempt."""

    def __init__(self, delay_seconds: float = 0) -> None:
        self.delay_seconds = delay_seconds


class LeaseLost(Exception):
    """The lease expired or the job was deleted, so this attempt must not commit."""
