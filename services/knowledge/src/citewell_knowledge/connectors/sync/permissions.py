"""Stores the access policies, identities and group members that a run has read."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import delete, exists, select, update
from sqlalchemy.dialects.postgresql import insert

from citewell_common.db.conditions import match_any
from citewell_knowledge.connectors.base import AccessPolicy, Identity
from citewell_knowledge.connectors.sync.scanner import compute_digest
from citewell_knowledge.connectors.sync.state import LockedRun, sanitize_text
from citewell_knowledge.grants.visibility import format_identity_keys
from citewell_knowledge.models.connectors import (
    EVERYONE,
    AccessEntry,
    SourceIdentity,
    SourceMembership,
    TrackedItem,
)
from citewell_knowledge.models.files import File

_KEY_COLUMNS = ("email_holder", "directory_holder")


async def store_policies(locked: LockedRun, policies: Sequence[AccessPolicy | None]) -> list[str | None]:
    """Store each distinct one of `policies` once, and return their ids in the same order."""
    connector_id = locked.connector.id
    policy_ids = [None if policy is None else compute_policy_id(connector_id, policy) for policy in policies]
    policies_by_id = {key: policy for key, policy in zip(policy_ids, policies, strict=True) if policy}
    rows = [
        {
            "policy_id": policy_id,
            "list_index": list_index,
            "position": position,
            "list_count": len(policy),
            "connector_id": connector_id,
            "source_id": entry.identity.id,
            "is_allowed": entry.is_allowed,
        }
        for policy_id, policy in policies_by_id.items()
        for list_index, entries in enumerate(policy)
        for position, entry in enumerate(entries)
    ]
    if rows:
        await locked.session.execute(insert(AccessEntry).on_conflict_do_nothing(), rows)
    await _upsert_identities(
        locked, (entry.identity for policy in policies if policy for entries in policy for entry in entries)
    )
    return policy_ids


async def store_members(locked: LockedRun, members_by_group: Mapping[str, Sequence[Identity]]) -> None:
    """Replace the members of each group in `members_by_group`."""
    connector_id = locked.connector.id
    for group_id, members in members_by_group.items():
        keys = {"connector_id": connector_id, "group_id": group_id}
        await locked.session.execute(delete(SourceMembership).filter_by(**keys))
        if members:
            rows = [keys | {"member_id": member_id} for member_id in {member.id for member in members}]
            await locked.session.execute(insert(SourceMembership), rows)
            await _upsert_identities(locked, members)


async def list_nonempty_group_ids(locked: LockedRun) -> set[str]:
    statement = select(SourceMembership.group_id).filter_by(connector_id=locked.connector.id)
    return set(await locked.session.scalars(statement.distinct()))


async def delete_former_members(locked: LockedRun, member_ids_by_group: Mapping[str, Sequence[str]]) -> None:
    for group_id, member_ids in member_ids_by_group.items():
        statement = delete(SourceMembership).filter_by(connector_id=locked.connector.id, group_id=group_id)
        await locked.session.execute(statement.where(~match_any(SourceMembership.member_id, member_ids)))


async def clear_previous_policies(locked: LockedRun) -> None:
    """Leave only the current permissions on each file whose searchable revision has the listed version."""
    statement = update(TrackedItem).where(
        TrackedItem.connector_id == locked.connector.id,
        TrackedItem.previous_policy_id.is_not(None),
        TrackedItem.stored_version == TrackedItem.version,
        TrackedItem.error_code.is_(None),
        exists().where(File.id == TrackedItem.file_id, File.live_revision_id == File.latest_revision_id),
    )
    await locked.session.execute(statement.values(previous_policy_id=None))


async def delete_unused_permissions(locked: LockedRun) -> None:
    """Delete the entries, memberships and unlinked identities that no item refers to."""
    session, connector_id = locked.session, locked.connector.id
    is_policy_used = exists().where(TrackedItem.policy_id == AccessEntry.policy_id)
    is_previous_policy = exists().where(
        TrackedItem.connector_id == connector_id, TrackedItem.previous_policy_id == AccessEntry.policy_id
    )
    await session.execute(
        delete(AccessEntry).where(
            AccessEntry.connector_id == connector_id, ~is_policy_used, ~is_previous_policy
        )
    )
    has_entry = exists().where(AccessEntry.connector_id == connector_id)
    await session.execute(
        delete(SourceMembership).where(
            SourceMembership.connector_id == connector_id,
            ~has_entry.where(AccessEntry.source_id == SourceMembership.group_id),
        )
    )
    is_member = exists().where(
        SourceMembership.connector_id == connector_id, SourceMembership.member_id == SourceIdentity.source_id
    )
    await session.execute(
        delete(SourceIdentity).where(
            SourceIdentity.connector_id == connector_id,
            SourceIdentity.holder.is_(None),
            ~has_entry.where(AccessEntry.source_id == SourceIdentity.source_id),
            ~is_member,
        )
    )


def compute_policy_id(connector_id: str, policy: AccessPolicy) -> str:
    lists = [[(entry.identity.id, entry.is_allowed) for entry in entries] for entries in policy]
    # Order matters only in a list with a denial, and a source may report the others in any order.
    canonical_lists = [
        sorted(pairs) if all(is_allowed for _, is_allowed in pairs) else pairs for pairs in lists
    ]
    return compute_digest([connector_id, canonical_lists])


async def _upsert_identities(locked: LockedRun, identities: Iterable[Identity]) -> None:
    rows = [
        {
            "connector_id": locked.connector.id,
            "source_id": identity.id,
            "base_id": locked.connector.base_id,
            "kind": identity.kind,
            "name": identity.name and sanitize_text(identity.name),
            **dict(
                zip(_KEY_COLUMNS, format_identity_keys(identity.email, identity.directory_id), strict=True)
            ),
        }
        for identity in {identity.id: identity for identity in identities if identity.id != EVERYONE}.values()
    ]
    if rows:
        statement = insert(SourceIdentity)
        upsert = statement.on_conflict_do_update(
            index_elements=[SourceIdentity.connector_id, SourceIdentity.source_id],
            set_={name: statement.excluded[name] for name in ("kind", "name", *_KEY_COLUMNS)},
        )
        await locked.session.execute(upsert.execution_options(render_nulls=True), rows)
