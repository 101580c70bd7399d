"""Internal operations that Control calls in every service to apply holds and erasures.

Address one to a service with `bind_to_service`.
"""

from dataclasses import replace

from pydantic import Field

from citewell_contracts.access import PLATFORM_USER, Principal
from citewell_contracts.custody import ExpiryPreview, TargetKind
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.wire import ById, Id, Input, Nothing, Page, Wire


class TargetReference(Input):
    kind: TargetKind
    reference: Id = Field(description="A conversation id or a knowledge base code.")


class LocatedTarget(Wire):
    id: str
    # The principal key of the person whose erasure would delete the target.
    person_key: str | None = None


class HoldReplica(Input):
    id: Id
    targets: list[str]
    # Both are None for a legal hold.
    min_seconds: int | None = None
    max_seconds: int | None = None
    # If set, the service that owns the target verifies, under the holds lock, that it still exists.
    confirm: TargetReference | None = None


class PreviewRequest(Input):
    targets: list[str]
    age_seconds: int


class AcknowledgedRecords(Input):
    ids: list[Id]


class ExpiryRecordView(Wire):
    id: str
    policy_id: str
    data: str
    row_count: int
    row_ids: list[str]


class PersonIdentities(Input):
    """All identities of one person."""

    principals: list[Principal] = Field(min_length=1)


class FenceRequest(PersonIdentities):
    at: float = Field(description="The time of the erasure, in seconds since the epoch.")


class EraseRequest(PersonIdentities):
    id: Id


class ErasureCounts(Wire):
    """Row counts of one erasure for one category of data."""

    removed: int = 0
    held: int = Field(default=0, description="Rows under a hold or minimum retention, deleted when it ends.")
    kept: int = Field(default=0, description="Rows that are kept permanently; see `reason`.")
    reason: str | None = None
    derived: bool = Field(
        default=False, description="True for a copy of other data, to which holds do not apply."
    )


class ErasureReport(Wire):
    by_data: dict[str, ErasureCounts]


def _create_operation(
    path: str, request: type[RequestT], reply: type[ResponseT], summary: str
) -> Operation[RequestT, ResponseT]:
    owner = ServiceName.CONTROL
    return Operation(
        owner, "POST", f"/internal/custody/{path}", request, reply, PLATFORM_USER, summary, public=False
    )


LOCATE_TARGET = _create_operation("locate", TargetReference, LocatedTarget, "Find the target of a hold")
REPLICATE_HOLD = _create_operation("hold", HoldReplica, Nothing, "Store a replica of a hold")
DROP_HOLD = _create_operation("release", ById, Nothing, "Delete the replica of a hold")
PREVIEW_EXPIRY = _create_operation("preview", PreviewRequest, Page[ExpiryPreview], "Count data past an age")
TAKE_EXPIRY_RECORDS = _create_operation(
    "expiries",
    AcknowledgedRecords,
    Page[ExpiryRecordView],
    "Delete audited expiry records, and list further ones",
)
FENCE_PERSON = _create_operation("fence", FenceRequest, Nothing, "Reject writes that began before an erasure")
ERASE_PERSON = replace(
    _create_operation("erase", EraseRequest, ErasureReport, "Delete a fenced person's data"), timeout=300
)
