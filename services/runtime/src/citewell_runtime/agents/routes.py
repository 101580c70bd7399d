"""HTTP handlers for managing agents."""

from functools import partial

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.access import Caller, Principal, Role
from citewell_contracts.knowledge.grants import CallableAgent
from citewell_contracts.runtime import agents as api
from citewell_contracts.wire import Nothing, Page, PageRequest
from citewell_runtime.agents import repository, service
from citewell_runtime.models.agents import Agent

router = Router()


def _to_response(caller: Caller, agent: Agent) -> api.AgentView:
    definition = agent.definition
    can_edit = caller.get_access_scope(Role.EDITOR).contains_ownership(agent.ownership)
    return api.AgentView(
        code=agent.code,
        name=definition.name,
        description=definition.description,
        greeting=definition.greeting,
        may_call=definition.enabled,
        version=agent.version,
        revision=agent.revision,
        created_at=agent.created_at,
        ownership=agent.ownership if can_edit else None,
        definition=definition if can_edit else None,
    )


@router.handle_operation(api.CREATE_AGENT)
async def create_agent(context: RequestContext, request: api.NewAgent) -> api.AgentView:
    return _to_response(context.caller, await service.create_agent(context, request))


@router.handle_operation(api.LIST_AGENTS)
async def list_agents(context: RequestContext, request: PageRequest) -> Page[api.AgentView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_agents(
            session, context.caller, request, partial(_to_response, context.caller)
        )


@router.handle_operation(api.FIND_CALLABLE_AGENTS)
async def find_callable_agents(
    context: RequestContext, request: api.FindCallableAgents
) -> Page[CallableAgent]:
    person = Caller(
        principal=Principal(tenant=context.caller.tenant_id, domain=request.domain, subject=request.subject),
        credential=context.caller.credential,
        groups=request.groups,
        roles=request.roles,
    )
    async with context.db.begin_snapshot() as session:
        return Page(items=await service.list_callable_agents(session, person, request.base))


@router.handle_operation(api.GET_AGENT)
async def get_agent(context: RequestContext, request: api.OfAgent) -> api.AgentView:
    async with context.db.begin_snapshot() as session:
        agent = await repository.get_agent_by_code(session, context.caller, request.agent_code)
        return _to_response(context.caller, agent)


@router.handle_operation(api.SAVE_AGENT)
async def save_agent(context: RequestContext, request: api.SaveAgent) -> api.AgentView:
    agent = await service.save_agent(context, request.agent_code, request.base_revision, request.definition)
    return _to_response(context.caller, agent)


@router.handle_operation(api.RESTORE_AGENT)
async def restore_agent(context: RequestContext, request: api.RestoreAgent) -> api.AgentView:
    return _to_response(context.caller, await service.restore_agent(context, request))


@router.handle_operation(api.DELETE_AGENT)
async def delete_agent(context: RequestContext, request: api.OfAgent) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_agent(session, context, request.agent_code)
    return Nothing()


@router.handle_operation(api.LIST_AGENT_VERSIONS)
async def list_versions(context: RequestContext, request: api.ListVersions) -> Page[api.AgentVersionView]:
    async with context.db.begin_snapshot() as session:
        agent = await service.get_editable_agent(session, context, request.agent_code)
        return await repository.list_versions(session, agent, request)
