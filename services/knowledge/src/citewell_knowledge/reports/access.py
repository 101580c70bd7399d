"""Reports the files that a principal can retrieve, directly or through agents."""

from sqlalchemy import ColumnElement, false, true
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.conditions import match_any
from citewell_contracts.access import Caller, Role
from citewell_contracts.knowledge import grants as api
from citewell_knowledge.files.repository import find_file
from citewell_knowledge.grants.explanation import explain_file_access
from citewell_knowledge.grants.service import list_retrievable_files
from citewell_knowledge.grants.visibility import format_grantee_keys
from citewell_knowledge.models.files import File
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.search.filters import FileCondition


async def report_access(
    session: AsyncSession, caller: Caller, knowledge_base: KnowledgeBase, request: api.ResolvedAccessQuestion
) -> api.AccessReport:
    """List the files that the principal in `request` can access, each with the grants that allow it."""
    grantee_keys = format_grantee_keys(
        request.domain, request.subject, request.groups, request.verified_email, request.directory_id
    )
    viewer_scope = caller.model_copy(update={"roles": request.roles}).get_access_scope(Role.VIEWER)
    has_direct_search = request.active and viewer_scope.contains_ownership(knowledge_base.ownership)
    agents: list[api.CallableAgent] = []
    is_reachable: ColumnElement[bool] = true()
    if request.effective and not has_direct_search:
        agents = [agent for agent in request.agents if _can_search_base(agent, knowledge_base)]
        is_reachable = await _match_agent_files(session, knowledge_base.id, agents)
    page = await list_retrievable_files(session, knowledge_base, grantee_keys, request, is_reachable)
    file_access = None
    if request.file_id:
        file_access = await explain_file_access(
            session, knowledge_base, request.file_id, grantee_keys, request
        )
        if file_access.retrievable and not await find_file(session, File.id == request.file_id, is_reachable):
            file_access.retrievable = False
            file_access.reason = (
                api.AccessReason.AGENT_FILTER_EXCLUDES if agents else api.AccessReason.NO_ROLE_OR_AGENT
            )
    return api.AccessReport(
        **dict(page),
        file=file_access,
        access_mode=knowledge_base.settings.access_mode,
        active=request.active,
        direct_search=has_direct_search,
        agents=sorted(agent.name for agent in agents),
    )


def _can_search_base(agent: api.CallableAgent, knowledge_base: KnowledgeBase) -> bool:
    return agent.base_id == knowledge_base.id and agent.scope.allows_base(
        knowledge_base.ownership, knowledge_base.moved_at
    )


async def _match_agent_files(
    session: AsyncSession, base_id: str, agents: list[api.CallableAgent]
) -> ColumnElement[bool]:
    """Match the files that pass a filter of at least one of `agents`."""
    if not agents:
        return false()
    condition = FileCondition([[search_filter for agent in agents for search_filter in agent.filters]])
    if not condition.sql:
        return true()
    connection = await session.connection()
    result = await connection.exec_driver_sql(
        f"SELECT array_agg(id) FROM file WHERE base_id = %(base_id)s AND {condition.sql}",
        {"base_id": base_id, **condition.parameters},
    )
    return match_any(File.id, result.scalar() or [])
