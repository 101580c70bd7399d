"""Encodes and loads parse artifacts. An artifact is the compressed `Document` of a revision."""

import asyncio
import zlib
from typing import Any

from pydantic.alias_generators import to_camel
from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.knowledge.revisions import NoExtractedText
from citewell_knowledge.models.files import Revision
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.parsers.document import PARSER_VERSION, Document
from citewell_knowledge.storage.blobs import BlobStore

_COMPRESSION_LEVEL = 3
# The SQL equivalent of `is_outdated`.
IS_OUTDATED = (Revision.reading != {}) & (
    func.coalesce(Revision.reading["parserVersion"].as_integer(), 1) < PARSER_VERSION
)


def encode_artifact(document: Document) -> bytes:
    return zlib.compress(document.to_bytes(), _COMPRESSION_LEVEL)


def _decode_artifact(content: bytes) -> Document:
    document = Document.from_bytes(zlib.decompress(content))
    # Compute the cached `text` property in this thread instead of on the event loop.
    _ = document.text
    return document


def get_parser_metadata(document: Document) -> dict[str, Any]:
    """Return the value of `Revision.reading` for `document`, without empty fields."""
    metadata = {
        "provider": document.provider,
        "parser_version": document.parser_version,
        "ocr_pages": document.ocr_pages,
        # Viewers see warnings, and an editor may later remove or disable a heading.
        "warnings": [
            warning.model_copy(
                update={"locator": warning.locator.model_copy(update={"headings": None})}
            ).model_dump(mode="json")
            for warning in document.warnings
        ],
        **dict(document.metadata),
    }
    return {to_camel(name): value for name, value in metadata.items() if value}


def is_outdated(revision: Revision) -> bool:
    """Return whether an earlier parser version produced the artifact of `revision`."""
    return bool(revision.reading) and revision.reading.get("parserVersion", 1) < PARSER_VERSION


async def get_artifact(session: AsyncSession, revision: Revision) -> Blob:
    """Return the artifact of `revision`. Raise `NoExtractedText` if it has not been parsed."""
    if revision.artifact_id is None:
        raise NoExtractedText(
            f"Revision {revision.number} has no extracted text: its status is {revision.status}."
        )
    return await session.get_one(Blob, revision.artifact_id)


async def load_document(blobs: BlobStore, artifact: Blob) -> Document:
    return await asyncio.to_thread(_decode_artifact, await blobs.read_content(artifact))
