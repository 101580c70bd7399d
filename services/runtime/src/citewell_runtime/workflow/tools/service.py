"""Executes the tool calls of external agents."""

from typing import TYPE_CHECKING

from citewell_common.context import CallerContext
from citewell_common.valkey import KEY_PREFIX
from citewell_contracts.access import Caller
from citewell_contracts.evidence import hash_text
from citewell_contracts.knowledge.bases import (
    FIND_BASES,
    GET_BASE,
    LIST_BASES,
    BaseNotFound,
    BaseStatus,
    FindBases,
    InBase,
    ListBases,
)
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.runtime.tools import ToolBinding, ToolCall
from citewell_runtime.agents.service import (
    build_search_scope,
    list_file_filters,
    load_enabled_agent_by_code,
    load_enabled_agent_by_id,
)
from citewell_runtime.conversations.service import load_conversation, lock_conversation
from citewell_runtime.generation.citations import has_memory_source, parse_sources, serialize_sources
from citewell_runtime.generation.context import AnswerContext, SearchScope
from citewell_runtime.models.agents import Agent
from citewell_runtime.workflow.tools.base import ToolOutput

if TYPE_CHECKING:
    from citewell_runtime.workflow.tools.registry import ToolRegistry

_MAX_KNOWLEDGE_BASES = 100
# How long an external agent is assumed to keep a recalled memory in its context.
_RECALL_LIFETIME_SECONDS = 86_400


def load_external_tools() -> "ToolRegistry":
    """Return the tools that external agents may call. They are imported on first use, to keep startup short."""
    from citewell_runtime.workflow.tools.registry import TOOL_REGISTRY

    return TOOL_REGISTRY.select_read_only_tools()


async def call_tool(context: CallerContext, request: ToolCall) -> ToolOutput:
    """Call a read-only tool, and record the sources of its output in the bound conversation, if any."""
    answer_context = await _resolve_binding(context, request)
    output = await load_external_tools().call_tool(answer_context, request.name, request.arguments)
    sources = answer_context.citation_registry.sources
    if has_memory_source(sources):
        await context.app.redis.set(_format_recall_key(context.caller), 1, ex=_RECALL_LIFETIME_SECONDS)
    if answer_context.conversation_id and sources:
        async with context.db.begin_transaction() as session:
            conversation = await lock_conversation(session, context.caller, answer_context.conversation_id)
            conversation.tool_sources = serialize_sources(parse_sources(conversation.tool_sources) | sources)
    return output


def _format_recall_key(caller: Caller) -> str:
    """Return the Valkey key that exists if any external agent of `caller` has recently recalled a memory."""
    return f"{KEY_PREFIX}:runtime:recalled-memory:{hash_text(caller.principal.key)}"


async def _resolve_binding(context: CallerContext, binding: ToolBinding) -> AnswerContext:
    """Authorize the agent, conversation and knowledge bases in `binding`, and return their context."""
    agent = await load_enabled_agent_by_code(context, binding.agent_code) if binding.agent_code else None
    has_recalled_memory = bool(await context.app.redis.exists(_format_recall_key(context.caller)))
    if binding.conversation_id:
        conversation = await load_conversation(context, binding.conversation_id)
        has_recalled_memory |= has_memory_source(parse_sources(conversation.tool_sources))
        # Summaries are rechecked later in the scope of the conversation's agent, so that agent applies here too.
        if agent and agent.id != conversation.agent_id:
            raise InvalidRequest(
                "`conversationId` does not belong to the agent in `agentCode`. "
                "Create a conversation with that `agentCode`."
            )
        if conversation.agent_id:
            agent = await load_enabled_agent_by_id(context, conversation.agent_id)
    if agent:
        search_scope = _build_agent_search_scope(agent, binding.bases)
        search_scope = search_scope.limit_to_files(*list_file_filters(agent, context.caller))
    else:
        search_scope = await _load_caller_search_scope(context, binding.bases)
    search_scope = search_scope.limit_to_files(binding.filter)
    return AnswerContext(
        context, search_scope, binding.conversation_id, has_recalled_memory=has_recalled_memory
    )


def _build_agent_search_scope(agent: Agent, base_codes: list[str] | None) -> SearchScope:
    """Return the search scope of `agent`, limited to `base_codes` if there are any."""
    search_scope = build_search_scope(agent)
    if not base_codes:
        return search_scope
    if unknown_codes := sorted(set(base_codes) - set(search_scope.base_codes)):
        raise BaseNotFound(
            f"The agent has no knowledge base {unknown_codes[0]!r}. Check the code, or omit `bases`."
        )
    return search_scope.limit_to_bases(base_codes)


async def _load_caller_search_scope(context: CallerContext, base_codes: list[str] | None) -> SearchScope:
    """Return the scope of `base_codes`, or by default of all active knowledge bases that the caller may read."""
    if base_codes:
        page = await context.send_request(FIND_BASES, FindBases(codes=base_codes, limit=_MAX_KNOWLEDGE_BASES))
        bases_by_code = {knowledge_base.code: knowledge_base for knowledge_base in page.items}
        # For a missing code, GET_BASE raises the error that names it.
        knowledge_bases = [
            bases_by_code.get(code) or await context.send_request(GET_BASE, InBase(kb_code=code))
            for code in base_codes
        ]
    elif not context.caller.roles:
        return SearchScope()
    else:
        page = await context.send_request(LIST_BASES, ListBases(limit=_MAX_KNOWLEDGE_BASES))
        if page.next_cursor:
            raise InvalidRequest(
                f"You can read more than {_MAX_KNOWLEDGE_BASES} knowledge bases. "
                "The host application must list some of them in `bases`."
            )
        knowledge_bases = [
            knowledge_base for knowledge_base in page.items if knowledge_base.status is BaseStatus.ACTIVE
        ]
    return SearchScope(
        base_codes=[knowledge_base.code for knowledge_base in knowledge_bases],
        base_ids=[knowledge_base.id for knowledge_base in knowledge_bases],
    )
