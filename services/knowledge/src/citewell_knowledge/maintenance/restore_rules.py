"""Rules that apply the revocations and deletions made after a backup to the restored database."""

from collections import defaultdict

from sqlalchemy import and_, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.db.conditions import match_any
from citewell_common.maintenance.restore import RestoreRule, create_update_action
from citewell_common.retention.policy import Condition
from citewell_contracts.knowledge.bases import AccessMode
from citewell_knowledge.index.corpora import drop_corpus
from citewell_knowledge.index.writer import hide_segments, remove_sources
from citewell_knowledge.knowledge_bases.service import mark_deleted
from citewell_knowledge.maintenance.file_restore_rules import FILE_RESTORE_RULES
from citewell_knowledge.maintenance.quarantine import DISABLED_WEBHOOKS_NOTICE, revoke_webhooks
from citewell_knowledge.models.business_indexes import (
    IS_LIVE,
    REFERENCE_RETENTION,
    BusinessIndex,
    StoredReference,
)
from citewell_knowledge.models.connectors import SourceIdentity, StoredConnector, TrackedItem
from citewell_knowledge.models.grants import Grant
from citewell_knowledge.models.index import Segment
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.models.webhooks import Webhook

_IS_NOT_DELETED = KnowledgeBase.deleted_at.is_(None)


async def _delete_knowledge_bases(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    for knowledge_base in await session.scalars(select(KnowledgeBase).where(condition)):
        await mark_deleted(session, knowledge_base)


async def _require_file_grants(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    for knowledge_base in await session.scalars(select(KnowledgeBase).where(condition)):
        settings = knowledge_base.settings.model_copy(update={"access_mode": AccessMode.FILE_GRANTS})
        knowledge_base.stored_settings = settings.model_dump(mode="json")


async def _delete_references(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    """Delete business references, or hide them if held. The next full sync resends those that only changed."""
    rows = await session.execute(select(StoredReference, REFERENCE_RETENTION.is_held).where(condition))
    grouped_ids: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for reference, is_held in rows.all():
        if is_held:
            reference.digest, reference.missing = None, True
        else:
            await session.delete(reference)
        grouped_ids[reference.index_id, is_held].append(reference.id)
    for (index_id, is_held), reference_ids in grouped_ids.items():
        if is_held:
            await hide_segments(session, index_id, match_any(Segment.source_id, reference_ids))
        else:
            await remove_sources(session, index_id, reference_ids)


async def _delete_business_indexes(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    # An index with held references remains. The preceding rule has hidden those references.
    held_index_ids = select(StoredReference.index_id).where(REFERENCE_RETENTION.is_held)
    statement = select(BusinessIndex).where(condition, BusinessIndex.id.not_in(held_index_ids))
    for index in (await session.scalars(statement)).all():
        await drop_corpus(session, index.id)
        await session.delete(index)


async def _revoke_source_permissions(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    """Revoke the permissions of connectors that have run since the backup. Their next run reads them again."""
    connector_ids = select(StoredConnector.id).where(condition)
    await session.execute(
        update(TrackedItem).where(TrackedItem.connector_id.in_(connector_ids)).values(policy_id=None)
    )


RESTORE_RULES = {
    "grants": RestoreRule(Grant),
    # A webhook that was given another URL may have had a receiver that is no longer trusted.
    "webhooks": RestoreRule(Webhook, pinned_columns=["url"], copied_columns=["enabled"]),
    "webhook secrets": RestoreRule(
        Webhook, on_revoked=revoke_webhooks, pinned_columns=["secret_id"], notice=DISABLED_WEBHOOKS_NOTICE
    ),
    "connectors": RestoreRule(StoredConnector, copied_columns=["permissions_ttl_seconds"]),
    "source permissions": RestoreRule(
        StoredConnector,
        StoredConnector.reads_permissions.is_(True),
        _revoke_source_permissions,
        pinned_columns=["last_run_id"],
    ),
    "source identity links": RestoreRule(
        SourceIdentity,
        SourceIdentity.holder.is_not(None),
        create_update_action(SourceIdentity, holder=None, email_holder=None, directory_holder=None),
        pinned_columns=["holder"],
    ),
    "bases": RestoreRule(
        KnowledgeBase,
        _IS_NOT_DELETED,
        _delete_knowledge_bases,
        copied_columns=["status", "workspace_id", "project_id", "moved_at"],
    ),
    "open bases": RestoreRule(
        KnowledgeBase,
        and_(_IS_NOT_DELETED, KnowledgeBase.stored_settings["accessMode"].astext == AccessMode.ALL_CALLERS),
        _require_file_grants,
    ),
    **FILE_RESTORE_RULES,
    "business references": RestoreRule(
        StoredReference, IS_LIVE, _delete_references, pinned_columns=["digest"]
    ),
    "business indexes": RestoreRule(BusinessIndex, on_revoked=_delete_business_indexes),
}
