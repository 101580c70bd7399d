"""Creates and deletes user mappings, and updates the holds that they affect."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.retention.guards import lock_holds
from citewell_contracts.access import PLATFORM_DOMAIN, Principal
from citewell_contracts.control import mappings as api
from citewell_contracts.control.holds import Person
from citewell_contracts.problems import InvalidRequest, NotFound
from citewell_control.audit.service import AuditRecorder
from citewell_control.compliance.holds.service import confirm_extension, extend_holds, limit_max_retention
from citewell_control.compliance.identities import resolve_identities, resolve_principal
from citewell_control.compliance.mappings import repository
from citewell_control.compliance.repository import list_user_mappings
from citewell_control.models.compliance import UserMapping


async def create_mapping(
    context: CallerContext, request: api.NewMapping, audit: AuditRecorder
) -> UserMapping:
    """Link two identities. Raise `ConfirmationRequired` if a policy on one would destroy data of the other."""
    tenant_id, person = context.caller.tenant_id, Person(subject=request.user_id)
    async with context.db.begin_snapshot() as session:
        await _build_mapping(session, tenant_id, request)
        identities = await resolve_identities(session, tenant_id, person)
    identities.append(Principal(tenant=tenant_id, domain=request.domain, subject=request.subject))
    destroyed_counts = await confirm_extension(context, identities, request.confirmation)
    async with context.db.begin_transaction() as session:
        await lock_holds(session, exclusive=True)
        mapping = await _build_mapping(session, tenant_id, request)
        session.add(mapping)
        await extend_holds(context.app, session, await resolve_identities(session, tenant_id, person))
        audit.record_change(
            session, {"id": mapping.id} | ({"wouldDestroy": destroyed_counts} if destroyed_counts else {})
        )
    return mapping


async def _build_mapping(session: AsyncSession, tenant_id: str, request: api.NewMapping) -> UserMapping:
    """Validate `request`, and return its unsaved mapping."""
    if request.domain == PLATFORM_DOMAIN:
        raise InvalidRequest("`domain` must be an embedding application's id, not `platform`.")
    user = await resolve_principal(session, tenant_id, Person(subject=request.user_id))
    await resolve_principal(session, tenant_id, Person(domain=request.domain, subject=request.subject))
    mapping = UserMapping(
        tenant_id=tenant_id, user_id=user.subject, domain=request.domain, subject=request.subject
    )
    if await repository.has_conflicting_mapping(session, mapping):
        raise api.IdentityAlreadyMapped(
            "The user or the subject is already mapped in this domain. Delete that mapping first."
        )
    return mapping


async def delete_mapping(
    context: CallerContext, session: AsyncSession, mapping_id: str, audit: AuditRecorder
) -> None:
    await lock_holds(session, exclusive=True)
    mapping = await repository.lock_mapping(session, context.caller.tenant_id, mapping_id)
    if mapping is None:
        raise NotFound(f"No user mapping has id {mapping_id!r}.")
    await repository.delete_mapping(session, mapping)
    unlinked_identity = Principal(tenant=mapping.tenant_id, domain=mapping.domain, subject=mapping.subject)
    await limit_max_retention(context.app, session, unlinked_identity)
    audit.record_change(session, {"id": mapping_id})


async def list_business_identities(session: AsyncSession, principal: Principal) -> api.BusinessIdentities:
    """List the identities that are mapped to `principal`. An embed user has none."""
    if principal.domain != PLATFORM_DOMAIN:
        return api.BusinessIdentities(items=[])
    mappings = await list_user_mappings(session, principal.tenant, principal.subject)
    return api.BusinessIdentities(
        items=[api.BusinessIdentity.model_validate(mapping) for mapping in mappings]
    )
