"""The base classes and field types of all request and response models."""

import re
import secrets
import time
from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

Id = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Code = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$", max_length=64)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

TokenLimit = Annotated[int, Field(ge=0, le=10**15)]

MetadataValue = str | bool | int | float
FileMetadataValue = MetadataValue | list[MetadataValue]

Item = TypeVar("Item")


def _validate_utc_range(value: datetime) -> datetime:
    # PostgreSQL would store a value outside this range, but Python could not load it again.
    try:
        value.astimezone(UTC)
    except OverflowError:
        raise ValueError("a timestamp must be within the years 1 to 9999 in UTC") from None
    return value


# The type of every timestamp that a request stores.
Timestamp = Annotated[AwareDatetime, AfterValidator(_validate_utc_range)]


# Matches the result of `generate_id`.
ID_PATTERN = re.compile("[0-9a-f]{29}")


def generate_id() -> str:
    """Return an id that is never reused and sorts by time of creation."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(8)}"


class Wire(BaseModel):
    """camelCase in JSON, snake_case in Python. Unknown fields are ignored."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        from_attributes=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        # A process builds only the validators it uses, which keeps start-up short.
        defer_build=True,
    )


class Input(Wire):
    """A request. Unknown fields are rejected, so a misspelt filter cannot widen a result."""

    model_config = ConfigDict(extra="forbid")


class Nothing(Input):
    """A request without fields, or a response without a body."""


class ById(Input):
    id: Id


class PageRequest(Input):
    cursor: str | None = Field(default=None, max_length=4096)
    limit: int = Field(default=50, ge=1, le=1000)


class Page(Wire, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None
