"""A workflow: nodes that gather evidence, then one that answers."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from citewell_contracts.knowledge.filters import SearchFilter
from citewell_contracts.runtime.answers import MinConfidence, RetrievalOptions
from citewell_contracts.runtime.resolvers import RecordOptions
from citewell_contracts.wire import Id, Input

ToolName = Literal[
    "search_local_memory",
    "read_local_source",
    "list_knowledge",
    "recall_memory",
    "save_memory",
    "query_table",
]
_DEFAULT_TOOLS: list[ToolName] = ["search_local_memory", "read_local_source", "query_table"]


class RetrieveNode(RetrievalOptions):
    type: Literal["retrieve"]
    summaries: bool = Field(default=True, description="Also search this conversation's summaries.")


class RecallMemoryNode(Input):
    type: Literal["recall_memory"]
    top_k: int = Field(default=5, ge=1, le=20)


class ResolveRecordsNode(RecordOptions):
    type: Literal["resolve_records"]
    indexes: list[Id] = Field(
        min_length=1, max_length=20, description="Ids of business indexes that you edit."
    )


class ModelOptions(Input):
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1, le=200_000)


class AnswerNode(ModelOptions):
    type: Literal["answer"]
    chat_instance_id: Id | None = Field(default=None, description="Without one, passages are quoted.")
    min_confidence: MinConfidence = None


class ToolLoopNode(ModelOptions):
    type: Literal["tool_loop"]
    chat_instance_id: Id
    tools: list[ToolName] = Field(default=_DEFAULT_TOOLS, min_length=1, max_length=20)
    max_steps: int = Field(default=5, ge=1, le=20, description="Rounds of tool calls before it must answer.")
    filter: SearchFilter | None = Field(default=None, description="Limits every tool to these files.")


FinalNode = AnswerNode | ToolLoopNode
Node = Annotated[
    RetrieveNode | RecallMemoryNode | ResolveRecordsNode | FinalNode, Field(discriminator="type")
]


def _validate_workflow(nodes: list[Node]) -> list[Node]:
    *retrieval_nodes, last = nodes
    if not isinstance(last, FinalNode) or any(isinstance(node, FinalNode) for node in retrieval_nodes):
        raise ValueError("the last node, and no other, must be `answer` or `tool_loop`")
    if retrieval_nodes and isinstance(last, ToolLoopNode):
        raise ValueError("`tool_loop` stands alone: its model decides when to search")
    return nodes


Workflow = Annotated[list[Node], Field(min_length=1, max_length=8), AfterValidator(_validate_workflow)]


def build_extractive_workflow() -> list[Node]:
    return [RetrieveNode(type="retrieve"), AnswerNode(type="answer")]
