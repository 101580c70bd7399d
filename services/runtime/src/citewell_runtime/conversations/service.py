"""Creates, loads, renames and deletes conversations."""

from contextlib import suppress

from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.retention.guards import ensure_not_erased, lock_holds
from citewell_contracts.access import Caller, Principal
from citewell_contracts.runtime.agents import AgentDisabled, AgentNotFound
from citewell_contracts.runtime.conversations import NewConversation
from citewell_contracts.wire import generate_id
from citewell_runtime.agents.repository import get_agent_by_code
from citewell_runtime.agents.service import build_search_scope, load_enabled_agent_by_id
from citewell_runtime.conversations import repository
from citewell_runtime.generation.context import AnswerContext, SearchScope
from citewell_runtime.models.agents import Agent
from citewell_runtime.models.conversations import Conversation


def build_conversation(owner: Principal, agent: Agent | None, title: str = "") -> Conversation:
    """Build a conversation that is not yet added to a session."""
    return Conversation(
        id=generate_id(),
        tenant_id=owner.tenant,
        owner=owner.key,
        agent_id=agent.id if agent else None,
        agent_code=agent.code if agent else None,
        title=title,
    )


async def create_conversation(
    session: AsyncSession, caller: Caller, request: NewConversation
) -> Conversation:
    await ensure_not_erased(session, caller.principal.key, caller.began_at)
    agent = await get_agent_by_code(session, caller, request.agent_code) if request.agent_code else None
    conversation = build_conversation(caller.principal, agent, request.title)
    conversation.bases = sorted(set(request.bases))
    session.add(conversation)
    return conversation


async def load_conversation(context: CallerContext, conversation_id: str) -> Conversation:
    """Return a conversation of the caller, read in a transaction of its own."""
    async with context.db.begin_snapshot() as session:
        return await repository.get_conversation(session, context.caller.principal, conversation_id)


async def lock_conversation(session: AsyncSession, caller: Caller, conversation_id: str) -> Conversation:
    """Lock a conversation for writing. Raise `PersonErased` if `caller` was erased during the request."""
    await ensure_not_erased(session, caller.principal.key, caller.began_at)
    return await repository.get_conversation(session, caller.principal, conversation_id, lock=True)


async def create_answer_context(
    context: CallerContext, conversation_id: str | None, agent_id: str | None
) -> AnswerContext:
    """Create the context for rechecking stored text. It has the agent's scope only if the caller may call it."""
    search_scope = SearchScope()
    if agent_id:
        with suppress(AgentNotFound, AgentDisabled):
            search_scope = build_search_scope(await load_enabled_agent_by_id(context, agent_id))
    return AnswerContext(context, search_scope, conversation_id)


async def load_conversation_context(
    context: CallerContext, conversation_id: str
) -> tuple[Conversation, AnswerContext]:
    """Return a conversation of the caller, and the context for rechecking its stored text."""
    conversation = await load_conversation(context, conversation_id)
    return conversation, await create_answer_context(context, conversation.id, conversation.agent_id)


async def rename_conversation(
    session: AsyncSession, owner: Principal, conversation_id: str, title: str
) -> Conversation:
    """Set the title. Raise `UnderHold` if that would overwrite the title of a held conversation."""
    conversation = await repository.get_conversation(session, owner, conversation_id, lock=True)
    if conversation.title:
        await repository.CONVERSATION_RETENTION.ensure_not_held(session, Conversation.id == conversation.id)
    conversation.title = title
    return conversation


async def delete_conversation(session: AsyncSession, owner: Principal, conversation_id: str) -> None:
    """Delete a conversation. A held one is only soft-deleted, and the retention sweep purges it later."""
    await lock_holds(session)
    conversation = await repository.get_conversation(session, owner, conversation_id, lock=True)
    conversation.deleted_at = func.now()
    await repository.purge_conversations(session, Conversation.id == conversation.id)
