"""Near-duplicate detection: finds files that are semantically similar to a text or another file."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from citewell_contracts.access import VIEWER
from citewell_contracts.knowledge.bases import KB_PATH, InBase
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import Id, Wire

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200_000)]


class CheckDuplicates(InBase):
    text: Text | None = None
    file_id: Id | None = None
    min_similarity: float = Field(
        default=0.7,
        ge=0,
        le=1,
        description="0 is the model's similarity for unrelated texts, and 1 for identical texts.",
    )
    limit: int = Field(default=10, ge=1, le=100)

    @model_validator(mode="after")
    def _validate_input(self) -> Self:
        if (self.text is None) == (self.file_id is None):
            raise ValueError("give either text or fileId")
        return self


class SimilarFile(Wire):
    file_id: str
    file_name: str
    share: float = Field(description="The fraction of the checked child segments that match this file.")
    similarity: float = Field(description="The mean similarity of the matching child segments.")
    passages: list[Hit] = Field(description="The closest passages; `score` is their similarity.")


class Duplicates(Wire):
    items: list[SimilarFile]
    pieces: int = Field(description="The number of child segments in the text or file.")
    checked_pieces: int = Field(description="A long input is sampled evenly.")
    partial: bool = Field(description="Some files have no vectors yet, and were not compared.")


CHECK_DUPLICATES = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    f"{KB_PATH}/duplicates",
    CheckDuplicates,
    Duplicates,
    VIEWER,
    "Find files with the same meaning as a text or a file",
    timeout=120,
)
