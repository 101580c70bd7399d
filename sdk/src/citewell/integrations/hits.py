"""Converts a search result to the texts and metadata that retrievers return."""

from collections.abc import Iterator
from typing import Any

from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.search import SearchResult


def iter_hit_metadata(result: SearchResult) -> Iterator[tuple[Hit, dict[str, Any]]]:
    """Yield each hit with JSON-serializable metadata. The file's own keys are nested, so they cannot replace ours."""
    for hit in result.hits:
        fields = hit.model_dump(mode="json", by_alias=False, exclude={"text", "matched_text", "metadata"})
        extra_fields = {"file_metadata": hit.metadata, "partial": result.partial}
        yield hit, {"source": hit.file_name, "citation": hit.format_location(), **fields, **extra_fields}
