"""Conditions on the id, folder and metadata of the files that a search may return."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, StringConstraints, Tag, model_validator

from citewell_contracts.knowledge.file_labels import MAX_METADATA_LIST_LENGTH, Folder
from citewell_contracts.wire import FileMetadataValue, Id, Input, MetadataValue

_MAX_CHOICES = 1000

Bound = Annotated[str, StringConstraints(max_length=1000)] | int | float
Operator = Literal[
    "eq", "in", "gt", "gte", "lt", "lte", "exists",
    # These compare a value's text, or a time that may be given in seconds since the epoch.
    "textIn", "textContains", "textStartsWith", "textEndsWith", "textNotEmpty", "textEqualsNumber",
    "before", "after",
]  # fmt: skip


def _define_operator(description: str, **options: Any) -> Any:
    return Field(default=None, exclude_if=lambda operand: operand is None, description=description, **options)


class MetadataCondition(Input):
    """Operators that must all hold for one metadata key. A list matches if one of its items does."""

    eq: FileMetadataValue | None = _define_operator("Has this value, or all of these values.")
    ne: FileMetadataValue | None = _define_operator("The opposite of `eq`. A file without the key matches.")
    in_: list[MetadataValue] | None = _define_operator(
        "Has one of these values.", alias="in", max_length=_MAX_CHOICES
    )
    gt: Bound | None = _define_operator("Is greater than this number, ISO 8601 date or time, or text.")
    gte: Bound | None = _define_operator("Is at least this value.")
    lt: Bound | None = _define_operator("Is less than this value.")
    lte: Bound | None = _define_operator("Is at most this value.")
    exists: bool | None = _define_operator("Whether the file has the key.")

    @model_validator(mode="after")
    def _require_operator(self) -> Self:
        if all(operand is None for _, operand in self):
            raise ValueError("give at least one of eq, ne, in, gt, gte, lt, lte and exists")
        return self


class Comparison(Input):
    """Holds if the value of one of `keys` satisfies `operator`, or if none does and `is_negated` is true."""

    keys: list[str]
    operator: Operator
    operand: FileMetadataValue = ""
    is_negated: bool = False


def _get_condition_tag(value: object) -> str:
    return "operators" if isinstance(value, dict | MetadataCondition) else "value"


_ValueOrCondition = Annotated[
    Annotated[
        MetadataValue | Annotated[list[MetadataValue], Field(max_length=MAX_METADATA_LIST_LENGTH)],
        Tag("value"),
    ]
    | Annotated[MetadataCondition, Tag("operators")],
    Discriminator(_get_condition_tag),
]


class SearchFilter(Input):
    """A file matches if it satisfies every field that is set."""

    file_ids: list[Id] | None = Field(default=None, max_length=10_000)
    folder: Folder | None = Field(default=None, description="A folder, including its subfolders.")
    metadata: dict[str, _ValueOrCondition] | None = Field(
        default=None, max_length=50, description="For each key, operators, or a value, which means `eq`."
    )

    def iter_comparisons(self) -> Iterator[Comparison]:
        for key, value in (self.metadata or {}).items():
            operands = value.model_dump() if isinstance(value, MetadataCondition) else {"eq": value}
            for name, operand in operands.items():
                yield Comparison(
                    keys=[key],
                    operator="eq" if name == "ne" else name,
                    operand=operand,
                    is_negated=name == "ne" or (name == "exists" and not operand),
                )


class ComparisonGroup(Input):
    """Comparisons of a file's metadata, in which the key `name_key` defaults to the file's name."""

    comparisons: list[Comparison] = Field(max_length=100)
    requires_all: bool
    name_key: str


# Further filters, which a host or an agent imposes. A file must match at least one filter of every list.
Restrictions = list[list[SearchFilter]]
