"""The errors that compaction raises, and those that it stores in `Compaction.error`."""

from citewell_contracts.problems import Problem
from citewell_runtime.models.conversations import Compaction

StoredError = dict[str, str]

SUMMARY_MISSING_ERROR: StoredError = {
    "code": "SUMMARY_MISSING",
    "detail": "The commit had no summary. Send an event that has it.",
}
SUMMARY_NOT_RESTORED_ERROR: StoredError = {
    "code": "SUMMARY_NOT_RESTORED",
    "detail": "The summary was still being stored at the backup. Report it again under a new compactionId.",
}
MEMORY_DELETED_ERROR: StoredError = {
    "code": "MEMORY_DELETED",
    "detail": "The summary was deleted because it was derived from a memory that has been deleted.",
}


def to_stored_error(problem: Problem) -> StoredError:
    return {"code": problem.code, "detail": problem.detail}


def has_error(compaction: Compaction, error: StoredError) -> bool:
    """Return whether `compaction.error` has the code of `error`."""
    return compaction.error is not None and compaction.error["code"] == error["code"]
