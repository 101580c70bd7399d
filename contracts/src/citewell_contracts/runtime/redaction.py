"""Control's notification to Runtime that memories were deleted, since answers and summaries may quote them."""

from citewell_contracts.access import PLATFORM_USER
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import Input, Nothing


class MemoryOwner(Input):
    owner: str


REDACT_MEMORIES = Operation(
    ServiceName.RUNTIME,
    "POST",
    "/internal/memories/forget",
    MemoryOwner,
    Nothing,
    PLATFORM_USER,
    "Redact the answers and summaries that are based on this owner's deleted memories",
    public=False,
)
