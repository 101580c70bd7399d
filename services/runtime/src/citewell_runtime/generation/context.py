"""The state that the nodes and tools of one answer share."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from citewell_common.context import CallerContext
from citewell_contracts.knowledge.filters import Restrictions, SearchFilter
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.search import AgentScope
from citewell_contracts.runtime.answers import Answer, Calibration, EvidencePolicy
from citewell_runtime.generation.chat_model import ChatModel
from citewell_runtime.generation.citations import CitationRegistry, Source, has_memory_source
from citewell_runtime.generation.trace import TraceRecorder

if TYPE_CHECKING:
    from citewell_runtime.generation.extractive.selection import Selection


@dataclass(frozen=True)
class SearchScope:
    """The knowledge bases and business indexes to search, and the agent, if any, that authorizes it."""

    base_codes: list[str] = field(default_factory=list)
    # Parallel to `base_codes`. An agent searches by id, so it cannot read a new base that reuses a code.
    base_ids: list[str] = field(default_factory=list)
    agent_id: str | None = None
    agent_scope: AgentScope = field(default_factory=AgentScope)
    index_ids: frozenset[str] = frozenset()
    # The files that tools may search, list and read.
    restrictions: Restrictions = field(default_factory=list)

    @property
    def through_agent(self) -> bool:
        return self.agent_id is not None

    @property
    def base_ids_by_code(self) -> dict[str, str]:
        return dict(zip(self.base_codes, self.base_ids, strict=True))

    def limit_to_files(self, *alternatives: SearchFilter | None) -> "SearchScope":
        """Return a scope with only the files that match one of `alternatives`. None matches every file."""
        filters = [search_filter for search_filter in alternatives if search_filter]
        if not filters or len(filters) < len(alternatives):
            return self
        return replace(self, restrictions=[*self.restrictions, filters])

    def limit_to_bases(self, base_codes: Collection[str]) -> "SearchScope":
        ids_by_code = {code: base_id for code, base_id in self.base_ids_by_code.items() if code in base_codes}
        return replace(self, base_codes=list(ids_by_code), base_ids=list(ids_by_code.values()))


@dataclass(frozen=True)
class Exchange:
    """An earlier question and its answer."""

    question: str
    answer: str
    # The query that was searched for: `question` with its references to earlier turns resolved.
    query: str
    # None if the client, not Runtime, stores the conversation.
    stored_answer: Answer | None = None
    sources: frozenset[Source] = frozenset()


@dataclass
class AnswerContext:
    """The caller, scope and citations of a search. The host application sets all fields; a model sets none."""

    caller_context: CallerContext
    search_scope: SearchScope
    conversation_id: str | None = None
    citation_registry: CitationRegistry = field(default_factory=CitationRegistry)
    # True if an earlier tool call in this conversation returned a memory to an external agent.
    has_recalled_memory: bool = False
    # False keeps all searches out of the hit log.
    is_logged: bool = True
    # True if the latest search had no granted file to read.
    has_no_grant: bool = False
    trace: TraceRecorder = field(default_factory=TraceRecorder)

    def can_log_query(self, query: str) -> bool:
        """Return false if a model may have copied a personal memory into `query`, as editors read the hit log."""
        return not (self.has_recalled_memory or has_memory_source(self.citation_registry.sources))


@dataclass(kw_only=True)
class WorkflowRun(AnswerContext):
    """The input and the accumulated output of one execution of a workflow."""

    question: str
    history: list[Exchange] = field(default_factory=list)
    instructions: str = ""
    no_evidence_reply: str = ""
    evidence_policy: EvidencePolicy = EvidencePolicy.REQUIRED
    # The query of the retrieval nodes: `question` with its references to earlier turns resolved.
    query: str = ""
    # None if the answer is extractive.
    chat_model: ChatModel | None = None
    # False if the caller receives only the final answer.
    is_streamed: bool = False
    extracts_memories: bool = False
    # The registered hits whose neighboring segments a chat model gets, if they fit.
    expandable_hits: list[Hit] = field(default_factory=list)
    # The text emitted so far, and its citation numbers in order of first mention.
    answer_text: str = ""
    cited_numbers: list[int] = field(default_factory=list)
    is_no_evidence_reply: bool = False
    is_truncated: bool = False
    # These are used only by an extractive answer. There is one selection for each part of the question.
    min_confidence: float | None = None
    selections: list["Selection"] = field(default_factory=list)
    confidence: float | None = None
    calibration: Calibration | None = None
    # The file passages that were considered, best first. None means the registered ones.
    ranked_passages: list[Hit] | None = None

    @property
    def has_chat_model(self) -> bool:
        return self.chat_model is not None

    def can_log_query(self, query: str) -> bool:
        return query == self.question or not self.has_chat_model or super().can_log_query(query)
