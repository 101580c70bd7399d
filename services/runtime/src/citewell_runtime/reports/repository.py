"""Tenant-wide queries for names, the agents that use a model, and an application's users."""

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common import reports
from citewell_common.reports import NameSource
from citewell_contracts.access import Caller
from citewell_contracts.reports import FindSubjects, ModelDependents, NamedResource, ResourceKind
from citewell_runtime.models.agents import Agent
from citewell_runtime.models.conversations import Conversation
from citewell_runtime.models.resolvers import Resolver


def list_name_sources(tenant_id: str) -> list[NameSource]:
    agent_name = Agent.stored_definition["name"].astext
    return [
        NameSource(ResourceKind.AGENT, Agent.code, agent_name, Agent.tenant_id == tenant_id),
        NameSource(ResourceKind.RESOLVER, Resolver.id, Resolver.key, Resolver.tenant_id == tenant_id),
    ]


async def find_dependents(session: AsyncSession, caller: Caller, instance_id: str) -> ModelDependents:
    statement = select(Agent).where(
        reports.match_dependent_tenants(Agent.tenant_id, caller, instance_id),
        Agent.stored_definition["workflow"].contains([{"chatInstanceId": instance_id}]),
    )
    dependents = [
        (agent, NamedResource(kind=ResourceKind.AGENT, id=agent.code, name=agent.stored_definition["name"]))
        for agent in await session.scalars(statement.order_by(Agent.code))
    ]
    return reports.summarize_dependents(caller, dependents)


async def find_subjects(session: AsyncSession, tenant_id: str, request: FindSubjects) -> list[str]:
    return await reports.find_subjects(session, Conversation.owner, tenant_id, request)
