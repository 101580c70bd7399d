"""Executes the nodes of a workflow in order, and stores the resulting turn."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress

from citewell_common.context import CallerContext
from citewell_contracts.knowledge.search import SearchIncomplete
from citewell_contracts.problems import Problem
from citewell_contracts.runtime.answers import AccessChanged, AnswerEvent, ModelGaveNoAnswer
from citewell_contracts.runtime.workflows import AnswerNode, FinalNode, Node
from citewell_runtime.agents.service import build_search_scope
from citewell_runtime.conversations.turns import store_turn
from citewell_runtime.generation.chat_model import load_chat_model
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.follow_ups import resolve_follow_up
from citewell_runtime.generation.streaming import AnswerStream, emit_no_evidence_reply
from citewell_runtime.models.agents import Agent
from citewell_runtime.models.conversations import Conversation


def create_agent_run(context: CallerContext, agent: Agent, question: str) -> WorkflowRun:
    definition = agent.definition
    return WorkflowRun(
        context,
        build_search_scope(agent),
        question=question,
        instructions=definition.instructions,
        no_evidence_reply=definition.no_evidence_reply,
        evidence_policy=definition.evidence_policy,
    )


async def execute_workflow(run: WorkflowRun, workflow: Sequence[Node]) -> AnswerStream:
    """Run the retrieval nodes, then stream the events of the final node or the no-evidence reply."""
    # Imported on first use, to keep process startup short.
    from citewell_runtime.workflow.nodes.registry import FINAL_NODE_HANDLERS, RETRIEVAL_NODE_HANDLERS

    *retrieval_nodes, final_node = workflow
    run.min_confidence = final_node.min_confidence if isinstance(final_node, AnswerNode) else None
    assert isinstance(final_node, FinalNode), "a workflow is validated to end with a final node"
    if final_node.chat_instance_id:
        run.chat_model = await load_chat_model(run.caller_context, final_node.chat_instance_id, final_node)
        # A model may repeat any text of the history, so the answer inherits the history's sources.
        run.citation_registry.sources.update(*(exchange.sources for exchange in run.history))
    run.query = await resolve_follow_up(run) if retrieval_nodes else run.question
    for node in retrieval_nodes:
        await RETRIEVAL_NODE_HANDLERS[node.type](run, node)
    async with aclosing(FINAL_NODE_HANDLERS[final_node.type](run, final_node)) as events:
        async for event in events:
            yield event
    if not run.answer_text:
        if run.citation_registry.is_partial:
            raise SearchIncomplete(
                "No answer was found, but part of the search was unavailable or stale. Retry shortly."
            )
        for event in emit_no_evidence_reply(run):
            yield event


async def execute_and_store_turn(
    run: WorkflowRun,
    workflow: Sequence[Node],
    agent_version: int | None = None,
    new_conversation: Conversation | None = None,
) -> AnswerStream:
    """Stream the events of `workflow`. The final `answer` event is emitted only after the turn is committed.

    If a stream in an existing conversation is interrupted, the text so far is stored as a truncated turn.
    """
    try:
        async with aclosing(execute_workflow(run, workflow)) as events:
            async for event in events:
                yield event
    except (AccessChanged, ModelGaveNoAnswer):
        raise  # The text so far is no longer readable, or was the model's reasoning.
    except (Problem, asyncio.CancelledError, GeneratorExit):
        if run.is_streamed and run.conversation_id and run.answer_text:
            run.is_truncated = True
            # The conversation may have been deleted, which must not replace the cause of the interruption.
            with suppress(Problem):
                await store_turn(run, agent_version, None)
        raise
    yield AnswerEvent(type="answer", answer=await store_turn(run, agent_version, new_conversation))
