"""Streams the answer to a RAG query, or to a question in a conversation with an agent."""

from contextlib import aclosing

from citewell_common.context import CallerContext
from citewell_contracts.knowledge.bases import FIND_BASES, FindBases
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.runtime.agents import AskAgent
from citewell_contracts.runtime.answers import RagQuery
from citewell_contracts.runtime.workflows import AnswerNode, Node, RetrieveNode
from citewell_runtime.agents.service import load_enabled_agent_by_code
from citewell_runtime.conversations.compaction.summarization import start_compaction_if_needed
from citewell_runtime.conversations.history import load_history
from citewell_runtime.conversations.service import build_conversation, load_conversation
from citewell_runtime.generation.chat_model import get_chat_instance_id, validate_chat_model
from citewell_runtime.generation.context import SearchScope, WorkflowRun
from citewell_runtime.generation.streaming import AnswerStream
from citewell_runtime.workflow.engine import create_agent_run, execute_and_store_turn


async def stream_rag_answer(
    context: CallerContext, request: RagQuery, *, is_streamed: bool = True
) -> AnswerStream:
    """Answer from `request.bases` with the caller's own access, in `request.conversation_id` if it is set."""
    chat_instance_id = await _select_chat_instance(context, request)
    workflow: list[Node] = [
        RetrieveNode(
            type="retrieve",
            top_k=request.top_k,
            mode=request.mode,
            min_relevance=request.min_relevance,
            filter=request.filter,
            summaries=False,
        ),
        AnswerNode(type="answer", chat_instance_id=chat_instance_id, min_confidence=request.min_confidence),
    ]
    run = WorkflowRun(
        context,
        SearchScope(request.bases),
        question=request.question,
        is_logged=request.record,
        is_streamed=is_streamed,
    )
    if request.conversation_id:
        conversation = await load_conversation(context, request.conversation_id)
        if set(conversation.bases) != set(request.bases):
            raise InvalidRequest(
                "`conversationId` was not created with these `bases`. Create a conversation for them."
            )
        run.conversation_id = conversation.id
        run.history = await load_history(run, conversation)
    async with aclosing(execute_and_store_turn(run, workflow)) as events:
        async for event in events:
            yield event


async def _select_chat_instance(context: CallerContext, request: RagQuery) -> str | None:
    """Return the chat instance that `request` names, or else the default of its knowledge bases."""
    if request.chat_instance_id:
        await validate_chat_model(context, request.chat_instance_id)
        return request.chat_instance_id
    if request.extractive:
        return None
    page = await context.send_request(FIND_BASES, FindBases(codes=request.bases, limit=len(request.bases)))
    instance_ids = {knowledge_base.chat_instance_id for knowledge_base in page.items}
    # No passage is sent to a model that its own knowledge base did not choose.
    return instance_ids.pop() if len(instance_ids) == 1 else None


async def stream_agent_answer(
    context: CallerContext, request: AskAgent, *, is_streamed: bool = True
) -> AnswerStream:
    """Answer with the agent's workflow, in `request.conversation_id` or else in a new conversation."""
    agent = await load_enabled_agent_by_code(context, request.agent_code)
    run, workflow = create_agent_run(context, agent, request.question), agent.definition.workflow
    run.is_logged, run.is_streamed = request.record, is_streamed
    run.extracts_memories = request.record and agent.definition.extract_memories
    conversation = new_conversation = None
    if request.conversation_id:
        conversation = await load_conversation(context, request.conversation_id)
        if conversation.agent_id != agent.id:
            raise InvalidRequest(
                "`conversationId` does not belong to this agent. Omit it to create a new conversation."
            )
        run.conversation_id = conversation.id
        run.history = await load_history(run, conversation)
    else:
        new_conversation = build_conversation(context.caller.principal, agent)
    async with aclosing(execute_and_store_turn(run, workflow, agent.version, new_conversation)) as events:
        async for event in events:
            if event.answer and conversation and (chat_instance_id := get_chat_instance_id(workflow)):
                uncompacted_turn_count = (event.answer.turn or 0) - conversation.compacted_turns
                start_compaction_if_needed(run, conversation.id, chat_instance_id, uncompacted_turn_count)
            yield event
