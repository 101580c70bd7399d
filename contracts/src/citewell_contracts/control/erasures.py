"""Erasing a person from every service, and the receipt for it."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field

from citewell_contracts.access import AccessRule, Right
from citewell_contracts.control.holds import Person
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.retention import ErasureCounts
from citewell_contracts.wire import ById, Input, Page, PageRequest, Wire


class ErasureState(StrEnum):
    RUNNING = "RUNNING"
    HELD = "HELD"
    COMPLETED = "COMPLETED"


class NewErasure(Input):
    person: Person
    confirmation: Literal["ERASE_PERSON"]


class ReceiptLine(ErasureCounts):
    owner: ServiceName
    data: str


class Receipt(Wire):
    id: str
    state: ErasureState = Field(
        description="`HELD` resumes automatically when the hold or minimum retention ends."
    )
    identities: list[Person] = Field(description="The person named, then those linked by user mapping.")
    lines: list[ReceiptLine]
    waiting_for: list[ServiceName] = Field(description="The services that have not finished.")
    out_of_reach: list[str]
    created_at: datetime
    completed_at: datetime | None


_OWNING_SERVICE = ServiceName.CONTROL
_ERASURES_PATH = "/api/erasures"
_ERASURE_MANAGER_ACCESS = AccessRule(right=Right.ERASURE)

START_ERASURE = Operation(
    _OWNING_SERVICE,
    "POST",
    _ERASURES_PATH,
    NewErasure,
    Receipt,
    _ERASURE_MANAGER_ACCESS,
    "Erase a person",
    "erasure.request",
    202,
)
LIST_ERASURES = Operation(
    _OWNING_SERVICE,
    "GET",
    _ERASURES_PATH,
    PageRequest,
    Page[Receipt],
    _ERASURE_MANAGER_ACCESS,
    "List erasures",
)
GET_ERASURE = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{_ERASURES_PATH}/{{id}}",
    ById,
    Receipt,
    _ERASURE_MANAGER_ACCESS,
    "Read an erasure's receipt",
)
