"""Maps the stored `type` of each workflow node to its handler."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.streaming import AnswerStream
from citewell_runtime.workflow.nodes.answer import run_answer_node
from citewell_runtime.workflow.nodes.retrieval import (
    run_recall_memory_node,
    run_resolve_records_node,
    run_retrieve_node,
)
from citewell_runtime.workflow.nodes.tool_loop import run_tool_loop_node

NodeT = TypeVar("NodeT")
# Adds passages to `run.citation_registry`.
RetrievalNodeHandler = Callable[[WorkflowRun, NodeT], Awaitable[None]]
# Streams the answer.
FinalNodeHandler = Callable[[WorkflowRun, NodeT], AnswerStream]

RETRIEVAL_NODE_HANDLERS: Mapping[str, RetrievalNodeHandler[Any]] = {
    "retrieve": run_retrieve_node,
    "recall_memory": run_recall_memory_node,
    "resolve_records": run_resolve_records_node,
}
FINAL_NODE_HANDLERS: Mapping[str, FinalNodeHandler[Any]] = {
    "answer": run_answer_node,
    "tool_loop": run_tool_loop_node,
}
