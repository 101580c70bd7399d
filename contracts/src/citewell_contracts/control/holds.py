"""Legal holds and retention policies."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from citewell_contracts.access import PLATFORM_DOMAIN, AccessRule, Right
from citewell_contracts.custody import ExpiryPreview, TargetKind
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import ById, Code, Id, Input, Nothing, Page, PageRequest, Wire

_MAX_RETENTION_SECONDS = 100 * 366 * 86400


Confirmation = Annotated[
    str | None,
    Field(max_length=100_000, description="From the CONFIRMATION_REQUIRED response to the same request."),
]


class Person(Input):
    domain: Code = Field(default=PLATFORM_DOMAIN, description="`platform` or an embedding application's id.")
    subject: Id = Field(
        description="A platform user's id or username, or the `sub` of the application's tokens."
    )


class HoldState(StrEnum):
    PLACING = "PLACING"
    ACTIVE = "ACTIVE"
    RELEASING = "RELEASING"


class NewHold(Input):
    """Names exactly one of a person, a conversation and a base."""

    person: Person | None = None
    conversation_id: Id | None = None
    kb_code: Id | None = None
    reason: str = Field(default="", max_length=2000)
    accept_erased: bool = Field(
        default=False, description="Hold the remaining data of a person who was already erased."
    )

    @model_validator(mode="after")
    def _validate_target(self) -> Self:
        if [self.person, self.conversation_id, self.kb_code].count(None) != 2:
            raise ValueError("name exactly one of person, conversationId and kbCode")
        return self


class NewRetention(NewHold):
    min_seconds: int = Field(
        default=0, ge=0, le=_MAX_RETENTION_SECONDS, description="Data younger than this is never deleted."
    )
    max_seconds: int | None = Field(
        default=None, ge=1, le=_MAX_RETENTION_SECONDS, description="Data older than this is deleted."
    )
    confirmation: Confirmation = None

    @model_validator(mode="after")
    def _validate_durations(self) -> Self:
        if self.max_seconds is None and not self.min_seconds:
            raise ValueError("give minSeconds, maxSeconds or both")
        if self.max_seconds is not None and self.max_seconds < self.min_seconds:
            raise ValueError("maxSeconds must be at least minSeconds")
        return self


class RetentionPreview(Wire):
    would_destroy: list[ExpiryPreview]
    confirmation: str | None = Field(description="Send it with the policy within ten minutes.")


class HoldView(Wire):
    id: str
    kind: TargetKind
    person: Person | None
    conversation_id: str | None
    kb_code: str | None
    reason: str
    min_seconds: int | None
    max_seconds: int | None
    state: HoldState = Field(description="`ACTIVE` once every service has committed it.")
    created_at: datetime


_OWNING_SERVICE = ServiceName.CONTROL
_HOLDS_PATH = "/api/holds"
_POLICIES_PATH = "/api/retention-policies"
_HOLD_MANAGER_ACCESS = AccessRule(right=Right.LEGAL_HOLD)

PLACE_HOLD = Operation(
    _OWNING_SERVICE,
    "POST",
    _HOLDS_PATH,
    NewHold,
    HoldView,
    _HOLD_MANAGER_ACCESS,
    "Place a hold",
    "hold.place",
    201,
)
LIST_HOLDS = Operation(
    _OWNING_SERVICE, "GET", _HOLDS_PATH, PageRequest, Page[HoldView], _HOLD_MANAGER_ACCESS, "List legal holds"
)
RELEASE_HOLD = Operation(
    _OWNING_SERVICE,
    "DELETE",
    f"{_HOLDS_PATH}/{{id}}",
    ById,
    Nothing,
    _HOLD_MANAGER_ACCESS,
    "Release a hold",
    "hold.release",
    204,
)
PREVIEW_RETENTION = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_POLICIES_PATH}/preview",
    NewRetention,
    RetentionPreview,
    _HOLD_MANAGER_ACCESS,
    "List the existing data that a policy would destroy",
)
SET_RETENTION = Operation(
    _OWNING_SERVICE,
    "POST",
    _POLICIES_PATH,
    NewRetention,
    HoldView,
    _HOLD_MANAGER_ACCESS,
    "Add a policy",
    "retention.set",
    201,
)
LIST_RETENTION = Operation(
    _OWNING_SERVICE, "GET", _POLICIES_PATH, PageRequest, Page[HoldView], _HOLD_MANAGER_ACCESS, "List policies"
)
REMOVE_RETENTION = Operation(
    _OWNING_SERVICE,
    "DELETE",
    f"{_POLICIES_PATH}/{{id}}",
    ById,
    Nothing,
    _HOLD_MANAGER_ACCESS,
    "Remove a policy",
    "retention.remove",
    204,
)
