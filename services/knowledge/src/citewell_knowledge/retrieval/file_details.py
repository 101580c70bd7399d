"""The attributes of a file that each of its hits carries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

_WEB_URL_PREFIXES = ("http://", "https://")


@dataclass(frozen=True, slots=True)
class FileDetails:
    name: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    title: str | None = None
    url: str | None = None
    modified_at: datetime | None = None

    @classmethod
    def from_columns(
        cls,
        name: str,
        metadata: Mapping[str, Any],
        title: str | None,
        url: str | None,
        modified_at: datetime,
        source: Mapping[str, Any] | None,
    ) -> Self:
        """Build the details from the parser's `title` and `url`, which `source` and then `metadata` override."""
        source = source or {}
        if source.get("modifiedAt"):
            modified_at = datetime.fromisoformat(source["modifiedAt"])
        # Clients render the URL as a link, so another scheme, such as `javascript:`, is dropped.
        metadata_url, parsed_url = (
            value if isinstance(value, str) and value.lower().startswith(_WEB_URL_PREFIXES) else None
            for value in (metadata.get("url"), url)
        )
        url = metadata_url or source.get("url") or parsed_url
        return cls(name, metadata, str(metadata.get("title", "")) or title, url, modified_at)
