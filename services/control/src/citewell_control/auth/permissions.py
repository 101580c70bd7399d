"""Prevents privilege escalation: a caller may grant or take over only roles and rights that the caller has."""

from collections.abc import Iterable, Sequence

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller, Right, RoleBinding
from citewell_contracts.problems import Forbidden
from citewell_control.auth import repository
from citewell_control.auth.role_limits import has_all_roles
from citewell_control.models.users import User


def require_permissions(
    caller: Caller, roles: Iterable[RoleBinding] = (), rights: Iterable[str] = ()
) -> None:
    """Raise `Forbidden` unless `caller` has all of `roles` and `rights`."""
    if missing_rights := sorted(set(rights) - set(caller.rights)):
        raise Forbidden(
            f"This request involves rights that you do not have: {', '.join(missing_rights)}. Ask a user who has them."
        )
    if not has_all_roles(caller.roles, roles):
        raise Forbidden(
            "This request involves a role that you do not have on that scope. Ask a user who has it."
        )


def require_any_right(caller: Caller, rights: Sequence[Right]) -> None:
    if set(rights).isdisjoint(caller.rights):
        raise Forbidden(f"This request requires one of the rights {', '.join(rights)}. Ask an administrator.")


def has_permissions(caller: Caller, roles: Iterable[RoleBinding], rights: Iterable[str] = ()) -> bool:
    return set(rights) <= set(caller.rights) and has_all_roles(caller.roles, roles)


async def require_user_permissions(session: AsyncSession, caller: Caller, user: User) -> None:
    """Require all roles and rights of `user`, since a caller who sets a user's password or key can act as them."""
    require_permissions(caller, await repository.list_user_roles(session, user.id), user.rights)


async def require_group_permissions(session: AsyncSession, caller: Caller, group_id: str) -> None:
    require_permissions(caller, await repository.list_group_roles(session, group_id))
