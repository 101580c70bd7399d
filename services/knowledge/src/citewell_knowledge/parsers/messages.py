"""The messages between the pool and a child: a JSON request, then responses that start with a one-byte tag."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from citewell_knowledge.parsers.options import ParseOptions

SUCCEEDED = b"D"
FAILED = b"F"
OCR_REQUIRED = b"O"
# Sent before the OCR of each page. It extends the request's deadline.
PROGRESS = b"P"


class SandboxRequest(BaseModel):
    action: Literal["parse", "render", "probe"]
    path: Path = Path()
    file_name: str = ""
    options: ParseOptions = ParseOptions()
    page_number: int = 1
    passage: str = ""
    width: int = 0
