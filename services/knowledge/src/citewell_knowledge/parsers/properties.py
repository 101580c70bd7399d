"""Converts front matter, mail headers and document properties to a document's `Metadata`."""

import math
from collections.abc import Mapping
from datetime import date
from itertools import accumulate
from typing import Any

from citewell_contracts.knowledge.file_labels import MAX_METADATA_LIST_LENGTH
from citewell_contracts.wire import FileMetadataValue, MetadataValue
from citewell_knowledge.parsers.builder import normalize_property
from citewell_knowledge.parsers.characters import to_single_line
from citewell_knowledge.parsers.document import Metadata

# The API accepts 64 keys, so a client can add its own and send the whole object back.
_MAX_PROPERTIES = 32
_MAX_KEY_LENGTH = 100
_MAX_VALUE_LENGTH = 1000


def build_metadata(properties: Mapping[Any, object], **fields: Any) -> Metadata:
    """Return `Metadata` with `fields` and the normalized `properties`, which become the file's metadata.

    `title`, `author` and `url` set the fields of those names. These keys, `date` and `status` are matched in
    any case. A date becomes ISO 8601 text. Empty and nested values are omitted.
    """
    values: dict[str, FileMetadataValue] = {}
    for raw_key, raw_value in properties.items():
        key = to_single_line(str(raw_key))[:_MAX_KEY_LENGTH]
        key = key.lower() if key.lower() in ("title", "author", "url", "date", "status") else key
        is_list = isinstance(raw_value, list | tuple)
        value = _normalize_list(raw_value) if is_list else _normalize_value(raw_value)
        if not key or value is None:
            continue
        if key in ("title", "author", "url"):
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            fields[key] = fields.get(key) or normalize_property(text)
        elif len(values) < _MAX_PROPERTIES or key in ("date", "status"):
            values[key] = value
    return Metadata(**fields, properties=values)


def _normalize_list(values: Any) -> list[MetadataValue] | None:
    """Return the leading items of `values` that are within the limits of a metadata list."""
    items = [item for item in map(_normalize_value, values[:MAX_METADATA_LIST_LENGTH]) if item is not None]
    end_offsets = accumulate(len(str(item)) for item in items)
    return [item for item, end in zip(items, end_offsets, strict=True) if end <= _MAX_VALUE_LENGTH] or None


def _normalize_value(value: object) -> MetadataValue | None:
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)[:_MAX_VALUE_LENGTH]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat()
    return (to_single_line(value)[:_MAX_VALUE_LENGTH] or None) if isinstance(value, str) else None
