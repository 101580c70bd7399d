"""The options for parsing one file."""

from typing import Literal

from pydantic import BaseModel, Field


class ParseOptions(BaseModel, frozen=True, extra="forbid"):
    """Some field names are keys of a revision's stored options, so they must not change."""

    password: str | None = Field(default=None, repr=False)
    encoding: str | None = None
    pdf_provider: Literal["pdfium", "docling"] = "pdfium"
    # For the `docling` provider: the URL of a docling-serve server. If None, the models run in this process.
    docling_url: str | None = None
    docling_api_key: str | None = Field(default=None, repr=False)
    ocr: bool = True
    # If set, the document includes its pictures, which the import sends to this chat instance.
    vision_instance_id: str | None = None
    # Raise `OcrRequired` instead of running OCR, so that the job can move to the OCR queue.
    defer_ocr: bool = False
