"""The job kinds of the memory outbox."""

from citewell_common.jobs.kinds import JobKind, JobPayload, Queue


class OwnerPayload(JobPayload):
    owner: str


# With backoff, 90 attempts cover an outage of about an hour.
DELIVER_EVENTS = JobKind(
    "memory.deliver", OwnerPayload, Queue("memory-outbox", 2, reserved_slots=4), max_attempts=90
)
REBUILD_INDEX = JobKind("memory.rebuild", JobPayload, max_attempts=None)
NOTIFY_RUNTIME = JobKind("memory.tell-runtime", OwnerPayload, max_attempts=None)
