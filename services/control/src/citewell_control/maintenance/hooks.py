"""Control's inspections and restore rules."""

from sqlalchemy import FromClause, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.maintenance.hooks import MaintenanceHooks, create_sql_inspection
from citewell_common.maintenance.restore import RestoreNotice, RestoreRule, create_update_action, keep_rows
from citewell_common.retention.policy import Condition
from citewell_contracts.access import Right
from citewell_contracts.maintenance import MaintenanceTask
from citewell_control.auth.repository import list_assigned_rights, select_tenant_admins
from citewell_control.compliance.erasures.service import restart_erasures
from citewell_control.maintenance.quarantine import quarantine_restored_database
from citewell_control.maintenance.recovery import recover_admin_key
from citewell_control.memories.service import soft_delete_memories
from citewell_control.models.compliance import ErasureOrder, HoldOrder, UserMapping
from citewell_control.models.credentials import EmbedApp, StoredCredential, SyncKey
from citewell_control.models.memories import Memory, MemoryErasure, MemoryGroup, SupersededMemory
from citewell_control.models.tenants import Tenant
from citewell_control.models.users import Group, Membership, RoleAssignment, User
from citewell_control.tenants.tasks import enqueue_connector_reconciliation


def _create_identity_rule(column_name: str, scim_attribute: str) -> RestoreRule:
    """Clear a value that maps users to source identities if it has changed since the backup."""
    values = {column_name: None, "scim_document": User.scim_document.delete_path([scim_attribute])}
    is_set = getattr(User, column_name).is_not(None)
    return RestoreRule(User, is_set, create_update_action(User, **values), pinned_columns=[column_name])


async def _soft_delete_memories(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    await soft_delete_memories(session, condition)


async def _restart_erasures(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    await restart_erasures(session, condition)


class _TenantsRule(RestoreRule):
    async def copy_columns(self, session: AsyncSession, exported: FromClause, key_matches: Condition) -> None:
        changed_ids = select(Tenant.id).where(key_matches, Tenant.disabled != exported.c.disabled)
        for tenant_id in (await session.scalars(changed_ids)).all():
            await enqueue_connector_reconciliation(session, tenant_id)
        await super().copy_columns(session, exported, key_matches)


class _RolesRule(RestoreRule):
    """Also reassigns CONNECTOR_MANAGE, which the rights in an older release's revocations file have overwritten."""

    async def copy_columns(self, session: AsyncSession, exported: FromClause, key_matches: Condition) -> None:
        await super().copy_columns(session, exported, key_matches)
        for tenant_id in (await session.scalars(select(Tenant.id))).all():
            # A release that knows the right never lets its last holder lose it.
            if Right.CONNECTOR_MANAGE not in await list_assigned_rights(session, tenant_id):
                for admin in await session.scalars(select_tenant_admins(tenant_id)):
                    admin.rights = [*admin.rights, Right.CONNECTOR_MANAGE]


class _MembershipsRule(RestoreRule):
    async def copy_columns(self, session: AsyncSession, exported: FromClause, key_matches: Condition) -> None:
        # A revocations file of an earlier release lacks these columns.
        await super().copy_columns(session, exported, key_matches & exported.c.from_provider.is_not(None))


MAINTENANCE_HOOKS = MaintenanceHooks(
    inspections=[
        create_sql_inspection(
            "Memory outbox events whose delivery to Knowledge failed permanently",
            "Fix the cause, then rebuild the memory projection as docs/memory.md describes.",
            "SELECT last_error FROM memory_event WHERE last_error IS NOT NULL",
        )
    ],
    restore_rules={
        # A tenant created after the backup is inserted empty, since its holds and erasures reference it.
        "tenants": _TenantsRule(
            Tenant, on_revoked=keep_rows, copied_columns=["disabled"], on_added=keep_rows
        ),
        "users": RestoreRule(
            User,
            on_revoked=create_update_action(User, disabled=True),
            copied_columns=["disabled", "rights", "password_hash"],
        ),
        "user addresses": _create_identity_rule("verified_email", "emails"),
        "directory ids": _create_identity_rule("external_id", "externalId"),
        "credentials": RestoreRule(
            StoredCredential,
            StoredCredential.revoked_at.is_(None),
            create_update_action(StoredCredential, revoked_at=func.now()),
            copied_columns=["expires_at", "roles", "rights"],
        ),
        "groups": RestoreRule(Group, copied_columns=["provider_group"]),
        "memberships": _MembershipsRule(Membership, copied_columns=["from_provider", "expires_at"]),
        "roles": _RolesRule(RoleAssignment, copied_columns=["role"]),
        "applications": RestoreRule(
            EmbedApp,
            ~EmbedApp.disabled,
            create_update_action(EmbedApp, disabled=True),
            pinned_columns=["generation"],
        ),
        "origins of applications": RestoreRule(
            EmbedApp, on_revoked=keep_rows, copied_columns=["allowed_origins"]
        ),
        "sync keys": RestoreRule(SyncKey),
        "mappings": RestoreRule(
            UserMapping,
            UserMapping.deleted_at.is_(None),
            create_update_action(UserMapping, deleted_at=func.now()),
        ),
        "erased memories": RestoreRule(
            MemoryErasure, on_revoked=keep_rows, copied_columns=["max_memory_id"], on_added=keep_rows
        ),
        "memories": RestoreRule(Memory, Memory.deleted_at.is_(None), _soft_delete_memories),
        "contents of memories": RestoreRule(
            Memory,
            Memory.deleted_at.is_(None),
            _soft_delete_memories,
            copied_columns=["expires_at"],
            fingerprint=func.jsonb_build_array(Memory.id, Memory.content, Memory.tags),
            notice=RestoreNotice(
                "These memories were edited after the backup, and are deleted. Their owners can save them again",
                func.concat(Memory.id, " of ", Memory.owner),
            ),
        ),
        "memory history": RestoreRule(SupersededMemory),
        "memory groups": RestoreRule(
            MemoryGroup,
            MemoryGroup.deleted_at.is_(None),
            create_update_action(MemoryGroup, deleted_at=func.now()),
        ),
        "hold orders": RestoreRule(HoldOrder, copied_columns=["state", "targets"], on_added=keep_rows),
        "erasures": RestoreRule(ErasureOrder, on_revoked=keep_rows, on_added=_restart_erasures),
    },
    tasks={
        MaintenanceTask.RECOVER_ADMIN_KEY: recover_admin_key,
        MaintenanceTask.QUARANTINE_RESTORED_DATABASE: quarantine_restored_database,
    },
)
