"""Assigns and removes roles on the scopes that the caller administers."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller, Role
from citewell_contracts.control import people as api
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.lockout import ensure_no_lockout
from citewell_control.models.users import Group, RoleAssignment, User
from citewell_control.repository import build_not_found_error, get_tenant_row, save_row
from citewell_control.users import repository


async def assign_role(
    session: AsyncSession, caller: Caller, request: api.NewRole, audit: AuditRecorder
) -> RoleAssignment:
    """Assign a role, replacing the assignee's role on that scope. `request` must have a resolved placement."""
    caller.require_role(Role.ADMIN, request.to_ownership(caller.tenant_id))
    async with ensure_no_lockout(session, caller.tenant_id):
        if request.user_id:
            await get_tenant_row(session, caller.tenant_id, User, request.user_id)
        if request.group_id:
            await get_tenant_row(session, caller.tenant_id, Group, request.group_id)
        assignment = await repository.get_or_build_assignment(session, caller.tenant_id, request)
        assignment.role = request.role
        await save_row(session, assignment)
        audit.record_change(session, {"id": assignment.id})
    return assignment


async def remove_role(
    session: AsyncSession, caller: Caller, assignment_id: str, audit: AuditRecorder
) -> None:
    async with ensure_no_lockout(session, caller.tenant_id):
        assignment = await repository.find_assignment(
            session, caller.get_access_scope(Role.ADMIN), assignment_id
        )
        if assignment is None:
            raise build_not_found_error(RoleAssignment)
        audit.record_change(session, api.RoleView.model_validate(assignment).model_dump(exclude_none=True))
        await session.delete(assignment)
