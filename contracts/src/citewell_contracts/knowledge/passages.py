"""A search hit and its location in the source file."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from citewell_contracts.wire import Wire

Range = tuple[int, int]


class Locator(Wire):
    """A location in a file. Only applicable fields are set. Ranges are [first, last], counted from 1."""

    pages: Range | None = None
    rows: Range | None = None
    paragraphs: Range | None = None
    slides: Range | None = None
    lines: Range | None = None
    turns: Range | None = None
    sheet: str | None = None
    headings: list[str] | None = None

    # A return annotation would replace the model's fields in the published schema.
    @model_serializer(mode="wrap")
    def _omit_empty_fields(self, handler: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        fields: dict[str, Any] = handler(self)
        return {name: value for name, value in fields.items() if value}

    def format_location(self, file_name: str) -> str:
        """Format `file_name` and this locator as human-readable text."""
        parts = [file_name, self.sheet and f"sheet {self.sheet}", " > ".join(self.headings or ())]
        for name in ("pages", "slides", "rows", "paragraphs", "lines", "turns"):
            if span := getattr(self, name):
                first, last = span
                parts.append(f"{name[:-1]} {first}" if first == last else f"{name} {first}-{last}")
        return ", ".join(filter(None, parts))


class Outcome(StrEnum):
    EVIDENCE = "EVIDENCE"
    NO_EVIDENCE = "NO_EVIDENCE"


class Hit(Wire):
    base: str = Field(description="The code of the base that holds the file.")
    segment_id: str
    file_id: str
    file_name: str
    file_revision: str
    text: str = Field(description="The parent segment.")
    matched_text: str = Field(description="The best matching child segment.")
    score: float = Field(description="Calibrated relevance from 0 to 1, comparable across queries.")
    source_uri: str
    locator: Locator
    title: str | None = Field(default=None, description="The document's title, if it has one.")
    metadata: dict[str, Any] = Field(default_factory=dict, description="The file's metadata.")
    modified_at: datetime | None = Field(default=None, description="When the file's content last changed.")
    url: str | None = Field(default=None, description="The document in its source system.")

    def has_table_rows(self) -> bool:
        return self.locator.rows is not None or " | " in self.text

    def format_location(self) -> str:
        """Format the file name and the locator as human-readable text."""
        return self.locator.format_location(self.file_name)
