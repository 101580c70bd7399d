"""Creates, renames and deletes memory groups. Writes run in `lock_owner_transaction`."""

from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Principal
from citewell_contracts.control.memories import MemoryGroupNotFound
from citewell_control.memories import repository
from citewell_control.models.memories import MEMORY_GROUP_RETENTION, MemoryGroup


async def get_group(session: AsyncSession, owner: Principal, group_id: str) -> MemoryGroup:
    group = await session.get(MemoryGroup, group_id)
    if group is None or group.owner != owner.key or group.deleted_at:
        raise MemoryGroupNotFound(f"You have no memory group {group_id!r}.")
    return group


def create_group(session: AsyncSession, owner: Principal, name: str) -> MemoryGroup:
    """Add a group to `session`. Its id is assigned at the next flush."""
    group = MemoryGroup(tenant_id=owner.tenant, owner=owner.key, name=name)
    session.add(group)
    return group


async def rename_group(session: AsyncSession, owner: Principal, group_id: str, name: str) -> MemoryGroup:
    """Rename the group. Under a hold, keep the previous name in a soft-deleted copy."""
    group = await get_group(session, owner, group_id)
    if await MEMORY_GROUP_RETENTION.has_held_rows(session, MemoryGroup.id == group.id):
        previous_version = MemoryGroup(
            tenant_id=group.tenant_id,
            owner=group.owner,
            name=group.name,
            created_at=group.created_at,
            deleted_at=func.now(),
        )
        session.add(previous_version)
    group.name = name
    return group


async def delete_group(session: AsyncSession, owner: Principal, group_id: str) -> None:
    """Delete the group, and keep its memories without a group."""
    group = await get_group(session, owner, group_id)
    await repository.detach_group_memories(session, group)
    await repository.delete_groups(session, MemoryGroup.id == group.id)
