"""Explains why a principal can or cannot retrieve one file."""

from sqlalchemy import select, tuple_
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.knowledge.bases import AccessMode, BaseStatus
from citewell_contracts.knowledge.files import FileNotFound
from citewell_contracts.knowledge.grants import (
    AccessReason,
    FileAccess,
    ResolvedAccessQuestion,
    SourceAccessEntry,
)
from citewell_knowledge.grants.source_permissions import (
    HAS_FRESH_PERMISSIONS,
    IS_UNMAPPED_DENIAL,
    select_permitting_policy_ids,
    select_principal_identities,
)
from citewell_knowledge.grants.visibility import bind_grantee_keys, build_file_condition
from citewell_knowledge.models.connectors import AccessEntry, TrackedItem
from citewell_knowledge.models.files import File
from citewell_knowledge.models.knowledge_bases import KnowledgeBase


async def explain_file_access(
    session: AsyncSession,
    knowledge_base: KnowledgeBase,
    file_id: str,
    grantee_keys: list[str],
    request: ResolvedAccessQuestion,
) -> FileAccess:
    statement = select(
        File, build_file_condition(knowledge_base.id, AccessMode.FILE_GRANTS, grantee_keys, [file_id])
    )
    row = (
        await session.execute(statement.filter_by(id=file_id, base_id=knowledge_base.id, deleted_at=None))
    ).first()
    if row is None:
        raise FileNotFound("`fileId` matches no file in this knowledge base. List its files.")
    file, is_granted = row
    entries = await _list_source_entries(session, file, grantee_keys) if file.has_source_permissions else []
    if not request.active:
        reason = AccessReason.PRINCIPAL_DISABLED
    elif not file.enabled:
        reason = AccessReason.FILE_DISABLED
    elif request.effective and not (file.live_revision_id and knowledge_base.status == BaseStatus.ACTIVE):
        reason = AccessReason.NOT_SEARCHABLE
    elif knowledge_base.settings.access_mode is AccessMode.ALL_CALLERS:
        reason = AccessReason.ALL_CALLERS
    elif not file.has_source_permissions:
        reason = AccessReason.GRANTED if is_granted else AccessReason.NOT_GRANTED
    else:
        reason = (
            AccessReason.SOURCE_ALLOWS if is_granted else await _explain_denial(session, file, grantee_keys)
        )
    is_retrievable = reason in (AccessReason.ALL_CALLERS, AccessReason.GRANTED, AccessReason.SOURCE_ALLOWS)
    return FileAccess(retrievable=is_retrievable, reason=reason, source_entries=entries)


async def _explain_denial(session: AsyncSession, file: File, grantee_keys: list[str]) -> AccessReason:
    has_policy = select(TrackedItem.digest).where(
        TrackedItem.file_id == file.id, TrackedItem.policy_id.is_not(None)
    )
    if not await session.scalar(has_policy):
        return AccessReason.SOURCE_PERMISSIONS_UNREADABLE
    if not await session.scalar(has_policy.where(HAS_FRESH_PERMISSIONS)):
        return AccessReason.SOURCE_PERMISSIONS_STALE
    policy_ids = select_permitting_policy_ids(file.base_id, bind_grantee_keys(grantee_keys))
    if await session.scalar(has_policy.where(TrackedItem.policy_id.in_(policy_ids))):
        return AccessReason.SOURCE_CONTENT_OUTDATED
    return AccessReason.SOURCE_DENIES


async def _list_source_entries(
    session: AsyncSession, file: File, grantee_keys: list[str]
) -> list[SourceAccessEntry]:
    identities = select_principal_identities(file.base_id, bind_grantee_keys(grantee_keys))
    includes_principal = tuple_(AccessEntry.connector_id, AccessEntry.source_id).in_(identities)
    statement = (
        select(
            AccessEntry.list_index,
            AccessEntry.source_id,
            AccessEntry.is_allowed.label("allows"),
            includes_principal.label("includes_principal"),
            IS_UNMAPPED_DENIAL.label("unmapped_denial"),
        )
        .join(TrackedItem, TrackedItem.policy_id == AccessEntry.policy_id)
        .where(TrackedItem.file_id == file.id)
        .order_by(AccessEntry.list_index, AccessEntry.position)
    )
    return [SourceAccessEntry.model_validate(row) for row in await session.execute(statement)]
