"""Stores hits without their text, which is reloaded from its source on every read."""

from typing import Any, TypeVar

from citewell_contracts.evidence import hash_text
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.runtime.answers import Citation, SourceKind
from citewell_runtime.generation.citations import Source
from citewell_runtime.sources.access import SourceAccess

HitT = TypeVar("HitT", bound=Hit)
StoredHit = dict[str, Any]


def serialize_hit(hit: Hit) -> StoredHit:
    """Serialize `hit` with a digest in place of `text`, and offsets in place of `matched_text`."""
    start = max(hit.text.find(hit.matched_text), 0)
    fields = hit.model_dump(mode="json", exclude={"text", "matched_text"})
    return fields | {"digest": hash_text(hit.text), "matched": [start, start + len(hit.matched_text)]}


def deserialize_hit(hit_type: type[HitT], fields: StoredHit, access: SourceAccess) -> HitT:
    """Restore a hit with its text from `access`. The text is empty if its digest has changed."""
    text = access.passage_texts.get((fields["fileId"], fields["segmentId"]), "")
    text = text if hash_text(text) == fields["digest"] else ""
    return hit_type.model_validate(fields | {"text": text, "matchedText": text[slice(*fields["matched"])]})


def to_empty_citation(fields: StoredHit) -> Citation:
    """Return a citation without text, which makes an access check read the text of the stored hit."""
    return deserialize_hit(Citation, {"number": 0} | fields, SourceAccess())


def get_file_source(fields: StoredHit) -> Source:
    return Source(SourceKind.FILE, fields["fileId"], fields["base"])
