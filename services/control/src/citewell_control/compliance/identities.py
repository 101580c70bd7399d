"""Resolves a person in a request to all of their linked identities."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import PLATFORM_DOMAIN, Principal
from citewell_contracts.control.holds import Person
from citewell_contracts.problems import NotFound
from citewell_control.compliance import repository


async def resolve_principal(session: AsyncSession, tenant_id: str, person: Person) -> Principal:
    """Raise `NotFound` for an unknown user or domain, on which a hold or erasure would silently do nothing."""
    subject: str | None = person.subject
    if person.domain == PLATFORM_DOMAIN:
        subject = await repository.find_user_id(session, tenant_id, person.subject)
    elif not await repository.has_embed_app(session, tenant_id, person.domain):
        raise NotFound(
            f"The domain {person.domain!r} is unknown. Use `platform` or an embedding application's id."
        )
    if subject is None:
        raise NotFound(f"There is no platform user {person.subject!r}. Use a user's id or username.")
    return Principal(tenant=tenant_id, domain=person.domain, subject=subject)


async def resolve_identities(session: AsyncSession, tenant_id: str, person: Person) -> list[Principal]:
    """Return the principal of `person`, followed by every identity that is linked to the same platform user."""
    principal = await resolve_principal(session, tenant_id, person)
    user_id = principal.subject
    if principal.domain != PLATFORM_DOMAIN:
        subject_mapping = await repository.find_subject_mapping(session, principal)
        if subject_mapping is None:
            return [principal]
        user_id = subject_mapping.user_id
    mappings = await repository.list_user_mappings(session, tenant_id, user_id)
    identities = [
        (PLATFORM_DOMAIN, user_id),
        *sorted((mapping.domain, mapping.subject) for mapping in mappings),
    ]
    linked_principals = (
        Principal(tenant=tenant_id, domain=domain, subject=subject) for domain, subject in identities
    )
    return list(dict.fromkeys([principal, *linked_principals]))
