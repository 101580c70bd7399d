"""Queries on the `agent` and `agent_version` tables."""

from collections.abc import Callable

from sqlalchemy import Select, and_, or_, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import Caller, Role
from citewell_contracts.runtime.agents import AgentNotFound, AgentVersionView, AgentView, Audience
from citewell_contracts.wire import Page, PageRequest
from citewell_runtime.models.agents import Agent, AgentVersion, DefinitionMixin


def _select_callable_agents(caller: Caller) -> Select[Agent]:
    """Select the agents that `caller` may call, which include all that they may edit."""
    audiences = [{}, {"subject": caller.principal.subject}, *({"group": group} for group in caller.groups)]
    # Stored audiences contain explicit nulls, so JSONB containment compares all three fields.
    domain_audience = dict.fromkeys(Audience.model_fields) | {"domain": caller.principal.domain}
    is_listed = or_(
        *(Agent.stored_definition["callers"].contains([domain_audience | audience]) for audience in audiences)
    )
    is_viewer = and_(
        Agent.stored_definition["openToViewers"].as_boolean(),
        Agent.match_scope(caller.get_access_scope(Role.VIEWER)),
    )
    is_editor = Agent.match_scope(caller.get_access_scope(Role.EDITOR))
    return select(Agent).where(
        or_(is_editor, is_viewer, and_(Agent.match_scope(caller.key_scope), is_listed))
    )


async def _fetch_agent(session: AsyncSession, statement: Select[Agent]) -> Agent:
    agent = await session.scalar(statement)
    if agent is None:
        raise AgentNotFound(
            "The agent does not exist, or you may not call it. Check `agentCode`, or ask its editor for access."
        )
    return agent


async def get_agent_by_code(session: AsyncSession, caller: Caller, code: str, *, lock: bool = False) -> Agent:
    """Return the agent with `code`. Raise `AgentNotFound` unless `caller` may call it."""
    statement = _select_callable_agents(caller).where(Agent.code == code)
    return await _fetch_agent(session, statement.with_for_update() if lock else statement)


async def get_agent_by_id(session: AsyncSession, caller: Caller, agent_id: str) -> Agent:
    """Return the agent with `agent_id`. Raise `AgentNotFound` unless `caller` may call it."""
    return await _fetch_agent(session, _select_callable_agents(caller).where(Agent.id == agent_id))


async def list_agents(
    session: AsyncSession, caller: Caller, request: PageRequest, to_response: Callable[[Agent], AgentView]
) -> Page[AgentView]:
    return await paginate_query(session, _select_callable_agents(caller), Agent.code, request, to_response)


async def list_agents_for_base(session: AsyncSession, caller: Caller, base_code: str) -> list[Agent]:
    """Return the enabled agents that `caller` may call and whose `bases` contain `base_code`."""
    statement = _select_callable_agents(caller).where(
        Agent.stored_definition.contains({"enabled": True, "bases": [base_code]})
    )
    return list(await session.scalars(statement))


async def find_version(session: AsyncSession, agent: Agent, version: int) -> AgentVersion | None:
    return await session.get(AgentVersion, (agent.id, version))


async def list_versions(session: AsyncSession, agent: Agent, request: PageRequest) -> Page[AgentVersionView]:
    statement = select(AgentVersion).filter_by(agent_id=agent.id)
    return await paginate_query(
        session, statement, AgentVersion.version, request, AgentVersionView.model_validate, descending=True
    )


async def lock_definitions_with_audience(
    session: AsyncSession, tenant_id: str, audience: dict[str, str | None]
) -> list[DefinitionMixin]:
    """Lock and return the tenant's agents and agent versions whose `callers` contain `audience`."""
    tenant_agent_ids = select(Agent.id).filter_by(tenant_id=tenant_id)
    rows: list[DefinitionMixin] = []
    for model, agent_id in ((Agent, Agent.id), (AgentVersion, AgentVersion.agent_id)):
        statement = select(model).where(
            agent_id.in_(tenant_agent_ids), model.stored_definition["callers"].contains([audience])
        )
        rows += await session.scalars(statement.with_for_update())
    return rows
