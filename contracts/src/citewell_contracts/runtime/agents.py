"""Agents: versioned workflows over bases, and who may call them."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from citewell_contracts.access import ADMIN, ANY_CALLER, EDITOR, Ownership, Placement, RoleBinding
from citewell_contracts.gateway.inference import ChatReply, ChatRequest
from citewell_contracts.knowledge.grants import CallableAgent
from citewell_contracts.knowledge.search import Query
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, NotFound
from citewell_contracts.runtime.answers import ANSWER_SECONDS, Answer, AnswerEvent, EvidencePolicy
from citewell_contracts.runtime.workflows import ResolveRecordsNode, Workflow, build_extractive_workflow
from citewell_contracts.wire import Code, Id, Input, Name, Nothing, Page, PageRequest, Wire

AGENTS_PATH = "/ai/agents"
AGENT_PATH = f"{AGENTS_PATH}/{{agentCode}}"


class AgentNotFound(NotFound):
    code = "AGENT_NOT_FOUND"


class AgentDisabled(Conflict):
    code = "AGENT_DISABLED"


class Audience(Input):
    """Everybody in an identity domain, or one group or one person in it."""

    domain: Id = Field(description="`platform`, or the id of an embedding application.")
    group: Id | None = None
    subject: Id | None = None

    @model_validator(mode="after")
    def _validate_audience(self) -> Self:
        if self.group and self.subject:
            raise ValueError("name a group or a subject, not both")
        return self


class AgentDefinition(Input):
    name: Name
    description: str = Field(default="", max_length=2000)
    instructions: str = Field(default="", max_length=20_000)
    greeting: str = Field(default="", max_length=2000)
    no_evidence_reply: str = Field(
        default="", max_length=2000, description="When empty, a standard reply in the question's language."
    )
    evidence_policy: EvidencePolicy = EvidencePolicy.REQUIRED
    bases: list[Id] = Field(default_factory=list, max_length=100, description="Codes of bases that you edit.")
    workflow: Workflow = Field(default_factory=build_extractive_workflow)
    open_to_viewers: bool = Field(default=True, description="Viewers of the agent's scope may call it.")
    callers: list[Audience] = Field(
        default_factory=list, max_length=1000, description="Additional users and groups that may call it."
    )
    enabled: bool = True
    extract_memories: bool = Field(
        default=False, description="Its chat model extracts personal memories from each caller's questions."
    )

    @property
    def index_ids(self) -> frozenset[str]:
        nodes = (node for node in self.workflow if isinstance(node, ResolveRecordsNode))
        return frozenset(index_id for node in nodes for index_id in node.indexes)


class NewAgent(AgentDefinition, Placement):
    code: Code


class OfAgent(Input):
    agent_code: Id


class SaveAgent(OfAgent):
    base_revision: Id
    definition: AgentDefinition


class RestoreAgent(OfAgent):
    base_revision: Id
    version: int = Field(ge=1, lt=2**31)


class ListVersions(OfAgent, PageRequest):
    pass


class AgentView(Wire):
    code: str
    name: str
    description: str
    greeting: str
    may_call: bool
    version: int
    revision: str
    created_at: datetime
    ownership: Ownership | None = Field(description="Only for those who may edit the agent.")
    definition: AgentDefinition | None = Field(description="Only for those who may edit the agent.")


class AgentVersionView(Wire):
    version: int
    definition: AgentDefinition
    created_at: datetime


class AskAgent(OfAgent):
    question: Query
    conversation_id: Id | None = Field(default=None, description="If omitted, a new conversation is created.")
    record: bool = Field(default=True, description="False keeps a trial question out of the hit analysis.")


class FindCallableAgents(Input):
    """A base's code, and a person in the caller's tenant."""

    base: Id
    domain: Id
    subject: Id
    groups: list[str]
    roles: list[RoleBinding]


_OWNING_SERVICE = ServiceName.RUNTIME

CREATE_AGENT = Operation(
    _OWNING_SERVICE, "POST", AGENTS_PATH, NewAgent, AgentView, EDITOR, "Create an agent", "agent.create", 201
)
LIST_AGENTS = Operation(
    _OWNING_SERVICE,
    "GET",
    AGENTS_PATH,
    PageRequest,
    Page[AgentView],
    ANY_CALLER,
    "List agents that you may call or edit",
)
GET_AGENT = Operation(_OWNING_SERVICE, "GET", AGENT_PATH, OfAgent, AgentView, ANY_CALLER, "Read an agent")
SAVE_AGENT = Operation(
    _OWNING_SERVICE,
    "PUT",
    AGENT_PATH,
    SaveAgent,
    AgentView,
    EDITOR,
    "Save a new version, if unchanged",
    "agent.save",
)
DELETE_AGENT = Operation(
    _OWNING_SERVICE, "DELETE", AGENT_PATH, OfAgent, Nothing, EDITOR, "Delete an agent", "agent.delete", 204
)
LIST_AGENT_VERSIONS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{AGENT_PATH}/versions",
    ListVersions,
    Page[AgentVersionView],
    EDITOR,
    "List an agent's versions",
)
RESTORE_AGENT = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{AGENT_PATH}/restore",
    RestoreAgent,
    AgentView,
    EDITOR,
    "Copy an earlier version as a new version, without changing who may call the agent",
    "agent.restore",
)
ASK_AGENT = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{AGENT_PATH}/ask",
    AskAgent,
    Answer,
    ANY_CALLER,
    "Ask an agent",
    timeout=ANSWER_SECONDS,
    cancellable=True,
)
STREAM_AGENT = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{AGENT_PATH}/stream",
    AskAgent,
    AnswerEvent,
    ANY_CALLER,
    "Ask an agent, and stream the answer",
    returns="events",
    timeout=ANSWER_SECONDS,
)
AGENT_CHAT = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/agent-chat",
    ChatRequest,
    ChatReply,
    ANY_CALLER,
    "Answer an OpenAI chat request; `instanceId` is the agent's code",
    public=False,
    timeout=ANSWER_SECONDS,
    cancellable=True,
)
FIND_CALLABLE_AGENTS = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/callable-agents",
    FindCallableAgents,
    Page[CallableAgent],
    ADMIN,
    "List the enabled agents through which a person can search a base",
    public=False,
)
AGENT_CHAT_STREAM = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/agent-chat-stream",
    ChatRequest,
    ChatReply,
    ANY_CALLER,
    "Answer an OpenAI chat request in chunks; `instanceId` is the agent's code",
    public=False,
    returns="events",
    timeout=ANSWER_SECONDS,
)
