"""The numbered citations of one answer, and the sources that it was derived from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.runtime.answers import Citation, KeptEvidence, SourceKind


class Source(NamedTuple):
    """A file, summary, memory or record whose access can be revoked. It is stored as a JSON array."""

    kind: str
    id: str
    # Empty if the source is not in a knowledge base.
    base_code: str = ""


def parse_sources(*stored_lists: Iterable[Sequence[str]]) -> set[Source]:
    """Return the union of `stored_lists`, each of which was written by `serialize_sources`."""
    return {Source(*fields) for stored_list in stored_lists for fields in stored_list}


def serialize_sources(sources: Iterable[Source]) -> list[list[str]]:
    return sorted(map(list, sources))


def has_memory_source(sources: Iterable[Source]) -> bool:
    return any(source.kind == SourceKind.MEMORY for source in sources)


class Excerpt(NamedTuple):
    """The part of a passage that a model is shown."""

    citation: Citation
    start: int
    end: int

    @classmethod
    def from_citation(cls, citation: Citation, text: str | None = None) -> "Excerpt":
        """Return the excerpt of `citation` that equals `text`, which defaults to the whole passage."""
        text = citation.text if text is None else text
        start = max(citation.text.find(text), 0)
        return cls(citation, start, start + len(text))


class CitationRegistry:
    """Assigns citation numbers to hits, and collects their sources and signed evidence."""

    def __init__(self) -> None:
        self.citations: dict[int, Citation] = {}
        self.evidence: list[KeptEvidence] = []
        self.sources: set[Source] = set()
        self.is_partial = False
        # The citations that did not fit into the prompt, which a model therefore cannot cite.
        self.omitted_numbers: set[int] = set()
        self._citations_by_key: dict[tuple[str, ...], Citation] = {}

    def register_hit(self, hit: Hit, kind: SourceKind = SourceKind.FILE) -> Citation:
        """Return the citation for `hit`. A hit that is already registered keeps its number."""
        key = (kind, hit.source_uri, hit.text)
        if key not in self._citations_by_key:
            number = len(self.citations) + 1
            citation = Citation.model_validate(vars(hit) | {"number": number, "kind": kind})
            self._citations_by_key[key] = self.citations[number] = citation
            self.sources.add(Source(kind, hit.file_id, hit.base))
        return self._citations_by_key[key]

    def register_hits(self, hits: Iterable[Hit], kind: SourceKind = SourceKind.FILE) -> list[Citation]:
        return [self.register_hit(hit, kind) for hit in hits]

    def add_evidence(self, evidence: Iterable[KeptEvidence]) -> None:
        self.evidence += [item for item in evidence if item not in self.evidence]
