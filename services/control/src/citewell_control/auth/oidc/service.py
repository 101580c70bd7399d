"""Signs users in with OpenID claims, and provisions their accounts and group memberships."""

import hashlib
from datetime import timedelta
from typing import Any

import orjson
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_contracts.control.people import normalize_username
from citewell_contracts.control.sign_in import OidcFailed
from citewell_control.audit.service import record_event
from citewell_control.auth.oidc import repository
from citewell_control.auth.oidc.admission import check_domain, check_groups_claim
from citewell_control.auth.repository import list_user_group_ids
from citewell_control.auth.sessions.service import CreatedSignIn, build_audit_caller, create_sign_in
from citewell_control.auth.settings import OidcSettings
from citewell_control.models.users import User

_MAX_NAME_LENGTH = 180


async def sign_in_with_claims(
    app: AppContext, session: AsyncSession, claims: dict[str, Any]
) -> CreatedSignIn:
    settings = app.get_settings(OidcSettings)
    user = await _get_or_create_user(session, settings, claims)
    if await repository.has_mapped_groups(session, user.tenant_id):
        check_groups_claim(settings, claims)
    is_verified = claims.get("email_verified") is True and claims.get("email")
    user.verified_email = user.get_scim_email() or (str(claims["email"]) if is_verified else None)
    lifetime = timedelta(hours=settings.oidc_membership_hours)
    await _sync_memberships(session, user, claims.get(settings.oidc_groups_claim), lifetime)
    return await create_sign_in(app, session, user, "oidc")


async def _get_or_create_user(session: AsyncSession, settings: OidcSettings, claims: dict[str, Any]) -> User:
    """Match by issuer and subject, or by external id. Users can choose their name or email, and so take one over."""
    identity = {"issuer": claims["iss"], "issuer_subject": str(claims["sub"])}
    user = await repository.lock_user_by_identity(session, identity)
    tenant_id = user.tenant_id if user else await repository.find_tenant_id(session, settings.oidc_tenant)
    if tenant_id is None:
        raise OidcFailed("No tenant has the code in CITEWELL_OIDC_TENANT.")
    external_id = str(claims.get(settings.oidc_external_id_claim) or "")
    linked_user = await repository.lock_user_by_external_id(session, tenant_id, external_id)
    if linked_user and linked_user.scim_document and linked_user is not user:
        # With two users for one person, SCIM would deactivate only one of them.
        if user or linked_user.issuer:
            raise OidcFailed(
                f"The `{settings.oidc_external_id_claim}` claim is the externalId of another user, {linked_user.id}. "
                "Delete that user through SCIM, sign in, and provision the person again."
            )
        user = linked_user
        user.issuer, user.issuer_subject, user.password_hash = claims["iss"], identity["issuer_subject"], None
        record_event(session, build_audit_caller(user), "user.change", {"id": user.id, "method": "oidc"})
    check_domain(settings, claims, is_new_user=user is None)
    user = user or await _create_user(session, tenant_id, claims, identity)
    if external_id and not linked_user and not user.scim_document:
        user.external_id = external_id
    return user


async def _create_user(
    session: AsyncSession, tenant_id: str, claims: dict[str, Any], identity: dict[str, str]
) -> User:
    username = normalize_username(_get_first_claim(claims, "preferred_username", "email", "sub"))
    name = _get_first_claim(claims, "name", "preferred_username", "email", "sub")
    for candidate in (username, f"{username}-{hashlib.sha256(orjson.dumps(identity)).hexdigest()[:8]}"):
        if user := await repository.insert_user(session, tenant_id, candidate, name, identity):
            record_event(session, build_audit_caller(user), "user.create", {"id": user.id})
            return user
    # A concurrent first sign-in has created the user.
    user = await repository.lock_user_by_identity(session, identity)
    assert user is not None
    return user


def _get_first_claim(claims: dict[str, Any], *claim_names: str) -> str:
    value = next(str(claims[name]) for name in claim_names if claims.get(name))
    return value.replace("\0", "")[:_MAX_NAME_LENGTH]


async def _sync_memberships(
    session: AsyncSession, user: User, groups_claim: object, lifetime: timedelta
) -> None:
    claim_values = groups_claim if isinstance(groups_claim, list) else [groups_claim]
    provider_groups = [value for value in claim_values if isinstance(value, str)]
    mapped_ids = await repository.list_mapped_group_ids(session, user.tenant_id, provider_groups)
    removed_ids = await repository.delete_stale_memberships(session, user.id, mapped_ids)
    added_ids = sorted(mapped_ids - set(await list_user_group_ids(session, user.id)))
    await repository.confirm_memberships(session, user.id, mapped_ids, lifetime)
    for action, group_ids in (("member.remove", removed_ids), ("member.add", added_ids)):
        for group_id in group_ids:
            resource = {"id": group_id, "userId": user.id, "method": "oidc"}
            record_event(session, build_audit_caller(user), action, resource)
