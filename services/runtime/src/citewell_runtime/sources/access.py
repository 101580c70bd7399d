"""The interface of a source kind's access check."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from citewell_contracts.runtime.answers import Citation
from citewell_runtime.generation.citations import Source
from citewell_runtime.generation.context import AnswerContext


@dataclass
class SourceAccess:
    """The result of an access check, which is valid only for the current request."""

    readable_sources: set[Source] = field(default_factory=set)
    # The current text of cited passages, by source id and segment id.
    passage_texts: dict[tuple[str, str], str] = field(default_factory=dict)
    # Memories that expired or were deleted individually. They are not among `readable_sources`.
    deleted_memories: set[Source] = field(default_factory=set)


# Takes sources of one kind, and those of their citations whose text is needed.
AccessCheck = Callable[[AnswerContext, list[Source], list[Citation]], Awaitable[SourceAccess]]
