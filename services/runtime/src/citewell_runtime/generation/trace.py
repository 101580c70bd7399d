"""Records how an answer was produced. Source text is held by reference, so that it is never stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from citewell_contracts.knowledge.passages import Hit
from citewell_runtime.generation.citations import Excerpt


class RecordedSearch(NamedTuple):
    query: str
    min_relevance: float | None
    hits: Sequence[Hit]


class RecordedMessage(NamedTuple):
    """A prompt message. It has `content` only if it contains neither passages nor an earlier turn."""

    role: str
    content: str | None = None
    excerpts: Sequence[Excerpt] = ()
    # The earlier turn that the message repeats, if Runtime stores it.
    answer_id: str | None = None


@dataclass
class TraceRecorder:
    searches: list[RecordedSearch] = field(default_factory=list)
    prompt: list[RecordedMessage] = field(default_factory=list)
    unsupported_values: list[str] = field(default_factory=list)
