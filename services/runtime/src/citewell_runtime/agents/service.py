"""Authorizes access to agents, and validates and saves their versions."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.db.database import translate_unique_violation
from citewell_contracts.access import Caller, Role
from citewell_contracts.knowledge.bases import GET_BASE, BaseView, InBase
from citewell_contracts.knowledge.business import GET_INDEX
from citewell_contracts.knowledge.filters import SearchFilter
from citewell_contracts.knowledge.grants import CallableAgent
from citewell_contracts.knowledge.search import AgentScope
from citewell_contracts.problems import DuplicateCode, Forbidden, InvalidRequest, NotFound, RevisionConflict
from citewell_contracts.runtime.agents import AgentDefinition, AgentDisabled, NewAgent, RestoreAgent
from citewell_contracts.runtime.answers import EvidencePolicy
from citewell_contracts.runtime.workflows import AnswerNode, RetrieveNode, ToolLoopNode
from citewell_contracts.wire import ById, generate_id
from citewell_runtime.agents import repository
from citewell_runtime.generation.chat_model import get_chat_instance_id, validate_chat_model
from citewell_runtime.generation.context import SearchScope
from citewell_runtime.models.agents import Agent, AgentVersion


async def load_enabled_agent_by_code(context: CallerContext, code: str) -> Agent:
    """Return an agent that the caller may call now. Raise `AgentNotFound` or `AgentDisabled` otherwise."""
    async with context.db.begin_snapshot() as session:
        agent = await repository.get_agent_by_code(session, context.caller, code)
    return _require_enabled(agent)


async def load_enabled_agent_by_id(context: CallerContext, agent_id: str) -> Agent:
    """Return an agent that the caller may call now. Raise `AgentNotFound` or `AgentDisabled` otherwise."""
    async with context.db.begin_snapshot() as session:
        agent = await repository.get_agent_by_id(session, context.caller, agent_id)
    return _require_enabled(agent)


def _require_enabled(agent: Agent) -> Agent:
    if not agent.stored_definition["enabled"]:
        raise AgentDisabled(f"The agent {agent.code!r} is disabled. Ask its editor to enable it.")
    return agent


async def get_editable_agent(
    session: AsyncSession, context: CallerContext, code: str, *, lock: bool = False
) -> Agent:
    """Return the agent with `code`. Raise unless the caller has the editor role in its scope."""
    agent = await repository.get_agent_by_code(session, context.caller, code, lock=lock)
    context.caller.require_role(Role.EDITOR, agent.ownership)
    context.report_ownership(agent.ownership)
    return agent


async def find_editable_instructions(
    session: AsyncSession, caller: Caller, agent_id: str | None, version_number: int | None
) -> str:
    """Return the instructions of an agent's version, or "" unless `caller` may edit that agent."""
    agent = await session.get(Agent, agent_id) if agent_id else None
    if not (
        agent and version_number and caller.get_access_scope(Role.EDITOR).contains_ownership(agent.ownership)
    ):
        return ""
    version = await repository.find_version(session, agent, version_number)
    return version.definition.instructions if version else ""


def build_search_scope(agent: Agent) -> SearchScope:
    definition = agent.definition
    return SearchScope(
        base_codes=definition.bases,
        base_ids=agent.base_ids,
        agent_id=agent.id,
        agent_scope=AgentScope(ownership=agent.ownership, known_moves=agent.known_moves or []),
        index_ids=definition.index_ids,
    )


def list_file_filters(agent: Agent, caller: Caller) -> list[SearchFilter | None]:
    """Return the filters of which a file must match one for `caller` to reach it. None matches every file."""
    if caller.get_access_scope(Role.EDITOR).contains_ownership(agent.ownership):
        return [None]
    nodes = agent.definition.workflow
    return [node.filter for node in nodes if isinstance(node, RetrieveNode | ToolLoopNode)] or [None]


async def list_callable_agents(session: AsyncSession, caller: Caller, base_code: str) -> list[CallableAgent]:
    """Describe how each agent that `caller` may call searches the knowledge base `base_code`."""
    callable_agents = []
    for agent in await repository.list_agents_for_base(session, caller, base_code):
        scope = build_search_scope(agent)
        callable_agents.append(
            CallableAgent(
                name=agent.definition.name,
                base_id=scope.base_ids_by_code[base_code],
                scope=scope.agent_scope,
                filters=[
                    search_filter or SearchFilter() for search_filter in list_file_filters(agent, caller)
                ],
            )
        )
    return callable_agents


async def create_agent(context: CallerContext, request: NewAgent) -> Agent:
    ownership = request.to_ownership(context.caller.tenant_id)
    context.caller.require_role(Role.EDITOR, ownership)
    definition = AgentDefinition(
        **{name: value for name, value in request if name in AgentDefinition.model_fields}
    )
    knowledge_bases = await _validate_definition(context, definition)
    agent = Agent(id=generate_id(), code=request.code, version=0)
    agent.set_ownership(ownership)
    with translate_unique_violation(
        DuplicateCode(f"An agent with code {request.code!r} already exists in this tenant.")
    ):
        async with context.db.begin_transaction() as session:
            await _add_version(session, agent, definition, knowledge_bases)
    context.report_ownership(ownership)
    return agent


async def save_agent(
    context: CallerContext, code: str, base_revision: str, definition: AgentDefinition
) -> Agent:
    """Save `definition` as the next version. Raise `RevisionConflict` if `base_revision` is not the latest."""
    async with context.db.begin_snapshot() as session:
        await get_editable_agent(session, context, code)
    knowledge_bases = await _validate_definition(context, definition)
    async with context.db.begin_transaction() as session:
        agent = await get_editable_agent(session, context, code, lock=True)
        if agent.revision != base_revision:
            raise RevisionConflict(
                "`baseRevision` is not the agent's current revision. Read the agent again and repeat the change."
            )
        await _add_version(session, agent, definition, knowledge_bases)
    return agent


async def restore_agent(context: CallerContext, request: RestoreAgent) -> Agent:
    """Save a copy of `request.version` as the next version, keeping the current access settings."""
    async with context.db.begin_snapshot() as session:
        agent = await get_editable_agent(session, context, request.agent_code)
        version = await repository.find_version(session, agent, request.version)
    if version is None:
        raise NotFound(
            f"Version {request.version} does not exist. The agent has versions 1 to {agent.version}."
        )
    # Restoring an old definition must not restore access that has been revoked since.
    current_definition = agent.definition
    access_settings = {
        "callers": current_definition.callers,
        "open_to_viewers": current_definition.open_to_viewers,
        "enabled": current_definition.enabled,
    }
    definition = version.definition.model_copy(update=access_settings)
    return await save_agent(context, agent.code, request.base_revision, definition)


async def delete_agent(session: AsyncSession, context: CallerContext, code: str) -> None:
    await session.delete(await get_editable_agent(session, context, code, lock=True))


async def _validate_definition(context: CallerContext, definition: AgentDefinition) -> list[BaseView]:
    """Remove duplicates from `definition.bases`, validate `definition` and return its knowledge bases.

    An agent exposes its knowledge bases and indexes to its callers, so the author must be an editor of each.
    """
    definition.bases = list(dict.fromkeys(definition.bases))
    workflow = definition.workflow
    if chat_instance_id := get_chat_instance_id(workflow):
        await validate_chat_model(context, chat_instance_id)
    elif definition.evidence_policy is EvidencePolicy.OPTIONAL:
        raise InvalidRequest(
            "`evidencePolicy` OPTIONAL requires a chat model. Set `chatInstanceId` on the answer node."
        )
    elif definition.extract_memories:
        raise InvalidRequest(
            "`extractMemories` requires a chat model. Set `chatInstanceId` on the answer node."
        )
    if not definition.bases and any(isinstance(node, RetrieveNode) for node in workflow):
        raise InvalidRequest("A retrieve node requires a knowledge base. List at least one in `bases`.")
    if isinstance(workflow[0], AnswerNode) and definition.evidence_policy is EvidencePolicy.REQUIRED:
        raise InvalidRequest(
            "`evidencePolicy` is REQUIRED, but `workflow` retrieves nothing. "
            "Add a retrieve node before the answer node."
        )
    for index_id in definition.index_ids:
        index = await context.send_request(GET_INDEX, ById(id=index_id))
        context.caller.require_role(Role.EDITOR, index.ownership)
    knowledge_bases = [
        await context.send_request(GET_BASE, InBase(kb_code=code)) for code in definition.bases
    ]
    for knowledge_base in knowledge_bases:
        if not knowledge_base.role.includes_role(Role.EDITOR):
            raise Forbidden(
                f"Listing {knowledge_base.code!r} in `bases` requires the editor role on that knowledge base."
            )
    return knowledge_bases


async def _add_version(
    session: AsyncSession, agent: Agent, definition: AgentDefinition, knowledge_bases: list[BaseView]
) -> None:
    agent.stored_definition = definition.model_dump(mode="json")
    agent.base_ids = [knowledge_base.id for knowledge_base in knowledge_bases]
    agent.known_moves = [
        knowledge_base.moved_at.isoformat() for knowledge_base in knowledge_bases if knowledge_base.moved_at
    ]
    agent.version += 1
    session.add(agent)
    await session.flush()
    session.add(
        AgentVersion(
            agent_id=agent.id,
            version=agent.version,
            stored_definition=agent.stored_definition,
            base_ids=agent.base_ids,
        )
    )
