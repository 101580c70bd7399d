"""The public errors, previews and target kinds of legal holds and retention policies."""

from enum import StrEnum

from pydantic import Field

from citewell_contracts.problems import Conflict, NotFound
from citewell_contracts.wire import Wire


class HoldTargetNotFound(NotFound):
    code = "HOLD_TARGET_NOT_FOUND"


class HoldTooLate(Conflict):
    """Some or all of the data was deleted before the hold took effect."""

    code = "HOLD_TOO_LATE"


class ConfirmationRequired(Conflict):
    """Its members are `wouldDestroy`, a list of `ExpiryPreview`, and the `confirmation` to send."""

    code = "CONFIRMATION_REQUIRED"


class ExpiringItem(Wire):
    id: str
    name: str | None = None


class ExpiryPreview(Wire):
    """The existing data of one kind that a maximum retention period would destroy."""

    data: str
    count: int
    items: list[ExpiringItem] = Field(default_factory=list, description="Up to 1,000 files or revisions.")


class TargetKind(StrEnum):
    PERSON = "PERSON"
    CONVERSATION = "CONVERSATION"
    BASE = "BASE"
