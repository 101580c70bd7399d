"""Compares role bindings, and intersects them with the limits of an API key."""

from collections.abc import Iterable, Sequence
from typing import Any

from citewell_contracts.access import RoleBinding


def _contains_scope(outer: RoleBinding, inner: RoleBinding) -> bool:
    return outer.workspace_id in (None, inner.workspace_id) and outer.project_id in (None, inner.project_id)


def has_all_roles(granted_roles: Sequence[RoleBinding], required_roles: Iterable[RoleBinding]) -> bool:
    return all(
        any(
            granted.role.includes_role(required.role) and _contains_scope(granted, required)
            for granted in granted_roles
        )
        for required in required_roles
    )


def intersect_roles(
    granted_roles: Sequence[RoleBinding], role_limits: Sequence[RoleBinding]
) -> list[RoleBinding]:
    """Return the lower role on the narrower scope for each granted role and limit that overlap."""
    return [
        (granted if _contains_scope(limit, granted) else limit).model_copy(
            update={"role": limit.role if granted.role.includes_role(limit.role) else granted.role}
        )
        for granted in granted_roles
        for limit in role_limits
        if _contains_scope(limit, granted) or _contains_scope(granted, limit)
    ]


def apply_key_limits(
    roles: list[RoleBinding],
    rights: list[str],
    role_limits: list[dict[str, Any]] | None,
    right_limits: list[str] | None,
) -> tuple[list[RoleBinding], list[str]]:
    """Return the user's `roles` and `rights` that remain under a key's limits. None means no limit."""
    if role_limits is not None:
        roles = intersect_roles(roles, [RoleBinding.model_validate(limit) for limit in role_limits])
    return roles, [right for right in rights if right_limits is None or right in right_limits]
