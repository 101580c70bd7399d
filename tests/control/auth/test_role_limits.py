"""The intersection of a user's roles with the role limits of an API key."""

import itertools

from citewell_contracts.access import Caller, Ownership, Role, RoleBinding
from citewell_control.auth.role_limits import has_all_roles, intersect_roles

# Pairs of workspace id and project id.
SCOPES = [(None, None), ("w", None), ("w", "p"), ("w", "q"), ("x", None), ("x", "r")]


def list_permissions(roles):
    caller = Caller.create_system_caller("t").model_copy(update={"roles": roles})
    return {
        (role, scope)
        for role in Role
        for scope in SCOPES
        if caller.get_access_scope(role).contains_ownership(Ownership.from_ids("t", *scope))
    }


def test_intersect_roles_never_widens_access_and_agrees_with_has_all_roles():
    bindings = [
        RoleBinding(role=role, workspace_id=workspace_id, project_id=project_id)
        for role in Role
        for workspace_id, project_id in SCOPES
    ]
    for granted, limit in itertools.product(bindings, repeat=2):
        intersection = intersect_roles([granted], [limit])
        granted_permissions, limit_permissions = list_permissions([granted]), list_permissions([limit])
        assert list_permissions(intersection) <= granted_permissions & limit_permissions
        assert has_all_roles([granted], [limit]) == (
            limit_permissions <= granted_permissions and intersection == [limit]
        )
