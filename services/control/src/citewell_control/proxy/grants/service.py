"""Validates grantees, loads their groups and roles for Knowledge, and audits revoked grants."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import PLATFORM_DOMAIN, Caller
from citewell_contracts.knowledge import grants as api
from citewell_contracts.knowledge.connectors import IdentityLink
from citewell_contracts.runtime.agents import FIND_CALLABLE_AGENTS, FindCallableAgents
from citewell_control.audit.service import extract_identifiers, record_event
from citewell_control.auth.repository import list_user_group_ids, list_user_roles
from citewell_control.models.credentials import EmbedApp
from citewell_control.models.users import Group, User
from citewell_control.repository import get_tenant_row


async def ensure_grantee_exists(
    session: AsyncSession, tenant_id: str, grant: api.GrantFields | IdentityLink
) -> None:
    """Raise `NotFound` for an unknown grantee, whose grant would silently have no effect."""
    if grant.domain != PLATFORM_DOMAIN:
        await get_tenant_row(session, tenant_id, EmbedApp, grant.domain)
    elif grant.subject:
        await get_tenant_row(session, tenant_id, User, grant.subject)
    elif grant.group:
        await get_tenant_row(session, tenant_id, Group, grant.group)


def record_revocations(session: AsyncSession, caller: Caller, kb_code: str, grant_ids: list[str]) -> None:
    for grant_id in grant_ids:
        record_event(session, caller, str(api.REVOKE_GRANT.audit), {"kbCode": kb_code, "id": grant_id})


def record_batch(
    session: AsyncSession, caller: Caller, request: api.GrantBatch, result: api.GrantBatchResult
) -> None:
    """Record the events that single requests would have, from which a leaked key's grants are found."""
    record_revocations(session, caller, request.kb_code, request.revoke_ids)
    for fields, grant in zip(request.add, result.items, strict=True):
        resource = extract_identifiers(fields) | {"kbCode": request.kb_code, "id": grant.id}
        record_event(session, caller, str(api.CREATE_GRANT.audit), resource)


async def find_callable_agents(
    context: CallerContext, question: api.ResolvedAccessQuestion
) -> list[api.CallableAgent]:
    request = FindCallableAgents(
        base=question.kb_code,
        domain=question.domain,
        subject=question.subject,
        groups=question.groups,
        roles=question.roles,
    )
    return (await context.send_request(FIND_CALLABLE_AGENTS, request)).items


async def resolve_access_question(
    session: AsyncSession, tenant_id: str, question: api.AccessQuestion
) -> api.ResolvedAccessQuestion:
    """Add the subject's roles and enabled state to `question`, and a platform user's groups."""
    fields = dict(question)
    if question.domain == PLATFORM_DOMAIN:
        user = await get_tenant_row(session, tenant_id, User, question.subject)
        fields["groups"] = await list_user_group_ids(session, user.id)
        fields |= {"verified_email": user.verified_email, "directory_id": user.external_id}
        roles, is_disabled = await list_user_roles(session, user.id), user.disabled
    else:
        embed_app = await get_tenant_row(session, tenant_id, EmbedApp, question.domain)
        roles, is_disabled = [], embed_app.disabled
    return api.ResolvedAccessQuestion(**fields, roles=roles, active=not is_disabled)
