"""Provisions users and groups from SCIM documents, with the permission checks and audit events of their own routes.

Each function must run within `ensure_no_lockout`.
"""

from typing import Any

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import Caller
from citewell_contracts.control.people import NewGroup, NewUser
from citewell_contracts.problems import DuplicateCode, InvalidRequest
from citewell_control.audit.service import record_event
from citewell_control.auth.credentials.repository import revoke_user_credentials
from citewell_control.auth.permissions import require_group_permissions, require_user_permissions
from citewell_control.auth.scim import repository
from citewell_control.auth.settings import OidcSettings
from citewell_control.models.users import Group, User
from citewell_control.repository import save_row

_MAX_LENGTH = 200


async def save_user(
    context: CallerContext, session: AsyncSession, user: User | None, document: dict[str, Any]
) -> User:
    """Update `user`. If it is None, adopt the user who has signed in with `externalId`, or create one."""
    caller, external_id = context.caller, document.get("externalId") or None
    if external_id and len(external_id) > _MAX_LENGTH:
        raise InvalidRequest(f"`externalId` takes at most {_MAX_LENGTH} characters.")
    username = NewUser(username=document.get("userName", "")).username
    if user is None and external_id:
        is_subject = context.app.get_settings(OidcSettings).oidc_external_id_claim == "sub"
        user = await repository.lock_unprovisioned_user(
            session, caller.tenant_id, external_id, is_subject=is_subject
        )
    if user:
        await require_user_permissions(session, caller, user)
    action, user = (
        ("user.change", user) if user else ("user.create", User(tenant_id=caller.tenant_id, disabled=False))
    )
    was_disabled = user.disabled
    # A new `externalId` lets another provider account sign in as this user.
    is_relinked = action == "user.change" and external_id not in (None, user.external_id)
    user.username, user.name = username, _get_display_name(document)[:_MAX_LENGTH]
    previous_email = user.get_scim_email()
    user.external_id, user.scim_document = external_id, document
    if (email := user.get_scim_email()) or previous_email:
        # A new address gives the user the files of another source identity.
        is_relinked |= action == "user.change" and email not in (None, user.verified_email)
        user.verified_email = email
    user.disabled = not document.get("active", not was_disabled)
    try:
        await save_row(session, user)
    except DuplicateCode:
        raise DuplicateCode(
            "Another user has this `userName` or `externalId`. A user who signs in with OpenID is adopted only by "
            "the `externalId` of their latest sign-in."
        ) from None
    if user.disabled:
        await revoke_user_credentials(session, user.id)
    changes = {"wasEnabled": True} if was_disabled and not user.disabled else {}
    changes |= {"identityChanged": True} if is_relinked else {}
    _record_change(session, caller, action, id=user.id, disabled=user.disabled, **changes)
    return user


async def deprovision_user(session: AsyncSession, caller: Caller, user: User) -> None:
    """Disable `user`, and remove their profile and permissions. The row remains, as their data refers to its id."""
    await require_user_permissions(session, caller, user)
    user.disabled, user.scim_document, user.rights, user.password_hash = True, None, [], None
    # The name and the address become free for another person.
    user.username, user.verified_email = f"deleted-{user.id}", None
    if not user.issuer:
        user.external_id = None
    await revoke_user_credentials(session, user.id)
    await repository.delete_user_assignments(session, user.id)
    _record_change(session, caller, "user.deprovision", id=user.id)


async def save_group(
    session: AsyncSession, caller: Caller, group: Group | None, document: dict[str, Any], member_ids: set[str]
) -> Group:
    """Update `group`, or create one if it is None. Members that were not provisioned are kept."""
    if group:
        await require_group_permissions(session, caller, group.id)
    action, group = ("group.change", group) if group else ("group.create", Group(tenant_id=caller.tenant_id))
    group.name, group.scim_document = NewGroup(name=document.get("displayName", "")).name, document
    await save_row(session, group)
    _record_change(session, caller, action, id=group.id)
    current_ids = set((await repository.list_member_ids(session, [group.id])).get(group.id, ()))
    added_ids, removed_ids = member_ids - current_ids, current_ids - member_ids
    # Unknown ids are skipped, not rejected: a stale member must not block the removal of another.
    added_ids = await repository.insert_memberships(session, group, added_ids)
    await repository.delete_memberships(session, group.id, removed_ids)
    for member_action, user_ids in (("member.add", added_ids), ("member.remove", removed_ids)):
        for user_id in sorted(user_ids):
            _record_change(session, caller, member_action, id=group.id, userId=user_id)
    return group


async def delete_group(session: AsyncSession, caller: Caller, group: Group) -> None:
    await require_group_permissions(session, caller, group.id)
    await session.delete(group)
    _record_change(session, caller, "group.delete", id=group.id)


def _get_display_name(document: dict[str, Any]) -> str:
    name = document.get("name", {})
    full_name = name.get("formatted") or " ".join(
        filter(None, (name.get("givenName"), name.get("familyName")))
    )
    return str(document.get("displayName") or full_name or document["userName"])


def _record_change(session: AsyncSession, caller: Caller, action: str, **resource: object) -> None:
    record_event(session, caller, action, resource | {"method": "scim"})
