"""A person's conversations, and the compactions that turn their older turns into summaries."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from citewell_contracts.access import ANY_CALLER
from citewell_contracts.knowledge.summaries import MAX_SUMMARY_LENGTH, Span, SummaryText
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, NotFound
from citewell_contracts.runtime.answers import Answer
from citewell_contracts.wire import Id, Input, Name, Nothing, Page, PageRequest, Timestamp, Wire

CONVERSATIONS_PATH = "/ai/conversations"
CONVERSATION_PATH = f"{CONVERSATIONS_PATH}/{{conversationId}}"


class NothingToCompact(Conflict):
    code = "NOTHING_TO_COMPACT"


class CompactionEnded(Conflict):
    code = "COMPACTION_ENDED"


class ConversationNotFound(NotFound):
    code = "CONVERSATION_NOT_FOUND"


class InConversation(Input):
    conversation_id: Id


class PageOfConversation(InConversation, PageRequest):
    pass


class NewConversation(Input):
    title: str = Field(default="", max_length=200)
    agent_code: Id | None = Field(
        default=None, description="Omitted by an external agent that stores the turns itself."
    )
    bases: list[Id] = Field(
        default_factory=list,
        max_length=100,
        description="Codes of the bases that are asked without an agent.",
    )

    @model_validator(mode="after")
    def _validate_target(self) -> Self:
        if self.agent_code and self.bases:
            raise ValueError("give either agentCode or bases")
        return self


class ListConversations(PageRequest):
    agent_code: Id | None = None
    base: Id | None = Field(default=None, description="Only conversations whose `bases` include this code.")


class RenameConversation(InConversation):
    title: Name


class ListTurns(PageOfConversation):
    newest_first: bool = False


class ConversationView(Wire):
    id: str
    title: str
    agent_code: str | None
    bases: list[str] = Field(default_factory=list)
    turns: int
    compacted_turns: int = Field(description="Turns up to this one reach the model only as summaries.")
    created_at: datetime
    updated_at: datetime


class CompactionPhase(StrEnum):
    STARTED = "STARTED"
    COMMITTED = "COMMITTED"
    ABORTED = "ABORTED"


class CompactionState(StrEnum):
    STARTED = "STARTED"
    ABORTED = "ABORTED"
    COMMITTED = "COMMITTED"
    STORED = "STORED"
    DUPLICATE = "DUPLICATE"
    FAILED = "FAILED"


class CompactionEvent(InConversation):
    """Any event may carry the details. Events may arrive twice; the first commit or abort is final."""

    compaction_id: Id = Field(description="The sender's own id, the same in all events of one compaction.")
    phase: CompactionPhase
    summary: SummaryText | None = None
    turns: Span | None = None
    events: Span | None = Field(default=None, description="The range in the sender's own event log.")
    occurred_at: Timestamp | None = None
    recent_turns: list[Annotated[str, Field(max_length=MAX_SUMMARY_LENGTH)]] | None = Field(
        default=None, max_length=100, description="Turns left uncompacted. Only compared with the summary."
    )


class IngestionError(Wire):
    code: str
    detail: str


class CompactionView(Wire):
    id: str
    compaction_id: str
    state: CompactionState
    turns: Span | None
    events: Span | None
    occurred_at: datetime
    error: IngestionError | None = Field(description="Why the summary is not stored, or not yet.")


class OfCompaction(InConversation):
    id: Id


_OWNING_SERVICE = ServiceName.RUNTIME
_COMPACTIONS_PATH = f"{CONVERSATION_PATH}/compactions"

CREATE_CONVERSATION = Operation(
    _OWNING_SERVICE,
    "POST",
    CONVERSATIONS_PATH,
    NewConversation,
    ConversationView,
    ANY_CALLER,
    "Begin a conversation",
    None,
    201,
)
LIST_CONVERSATIONS = Operation(
    _OWNING_SERVICE,
    "GET",
    CONVERSATIONS_PATH,
    ListConversations,
    Page[ConversationView],
    ANY_CALLER,
    "List your conversations, the last used first",
)
GET_CONVERSATION = Operation(
    _OWNING_SERVICE,
    "GET",
    CONVERSATION_PATH,
    InConversation,
    ConversationView,
    ANY_CALLER,
    "Read a conversation",
)
RENAME_CONVERSATION = Operation(
    _OWNING_SERVICE,
    "PATCH",
    CONVERSATION_PATH,
    RenameConversation,
    ConversationView,
    ANY_CALLER,
    "Rename a conversation",
)
DELETE_CONVERSATION = Operation(
    _OWNING_SERVICE,
    "DELETE",
    CONVERSATION_PATH,
    InConversation,
    Nothing,
    ANY_CALLER,
    "Delete a conversation with its answers and summaries",
    "conversation.delete",
    204,
)
LIST_TURNS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{CONVERSATION_PATH}/turns",
    ListTurns,
    Page[Answer],
    ANY_CALLER,
    "List questions and answers",
)
COMPACT_CONVERSATION = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{CONVERSATION_PATH}/compact",
    InConversation,
    CompactionView,
    ANY_CALLER,
    "Have the agent's model summarise all but the latest turns now",
    timeout=600,
)
POST_COMPACTION_EVENT = Operation(
    _OWNING_SERVICE,
    "POST",
    _COMPACTIONS_PATH,
    CompactionEvent,
    CompactionView,
    ANY_CALLER,
    "Report a compaction",
    None,
    202,
)
LIST_COMPACTIONS = Operation(
    _OWNING_SERVICE,
    "GET",
    _COMPACTIONS_PATH,
    PageOfConversation,
    Page[CompactionView],
    ANY_CALLER,
    "List compactions",
)
RETRY_COMPACTION = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_COMPACTIONS_PATH}/{{id}}/retry",
    OfCompaction,
    CompactionView,
    ANY_CALLER,
    "Retry a compaction whose summary could not be written or stored",
    timeout=600,
)
