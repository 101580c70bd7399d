"""Erasure and retention hooks for turns and conversations."""

from datetime import timedelta

from pydantic import Field
from sqlalchemy import and_, func, or_
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.expiry import ExpiringData
from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import Erasure
from citewell_common.settings import Settings
from citewell_contracts.custody import TargetKind
from citewell_contracts.retention import ErasureCounts, LocatedTarget
from citewell_runtime.conversations import repository
from citewell_runtime.conversations.repository import CONVERSATION_RETENTION, TURN_RETENTION
from citewell_runtime.models.conversations import Compaction, Conversation, Turn

hooks = RetentionHooks()
_TURN_HOOK_NAME = "answers and their evidence"
_CONVERSATION_HOOK_NAME = "conversations"
_EXPIRING_TURNS = hooks.register_expiry(ExpiringData(_TURN_HOOK_NAME, TURN_RETENTION))
_EXPIRING_CONVERSATIONS = hooks.register_expiry(ExpiringData(_CONVERSATION_HOOK_NAME, CONVERSATION_RETENTION))


class AnswerRetentionSettings(Settings):
    # Applies to answers outside a conversation. No route lists them, so their owners would never delete them.
    answer_days: int = Field(default=90, ge=0)


hooks.register_eraser(_TURN_HOOK_NAME, Turn)(TURN_RETENTION.erase_rows)


@hooks.register_sweeper(_TURN_HOOK_NAME, Turn)
async def sweep_turns(session: AsyncSession) -> int:
    is_past_cutoff = Turn.created_at < func.now() - timedelta(days=AnswerRetentionSettings().answer_days)
    standalone_count = await TURN_RETENTION.delete_unheld_rows(
        session, Turn.conversation_id.is_(None), is_past_cutoff
    )
    return standalone_count + await _EXPIRING_TURNS.delete_expired_rows(session)


@hooks.register_eraser(_CONVERSATION_HOOK_NAME, Conversation, Compaction)
async def erase_conversations(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    condition = and_(
        Conversation.owner.in_(erasure.principal_keys), Conversation.created_at <= erasure.fenced_at
    )
    # The delay lets Knowledge's own eraser delete the summaries first, and count them for the receipt.
    removed_count = await repository.purge_conversations(session, condition, summary_delay_seconds=3600)
    # Held conversations remain, but are hidden from their owner.
    await repository.mark_conversations_deleted(session, condition)
    return ErasureCounts(
        removed=removed_count, held=await CONVERSATION_RETENTION.count_rows(session, condition)
    )


@hooks.register_sweeper(_CONVERSATION_HOOK_NAME, Conversation, Compaction)
async def sweep_conversations(session: AsyncSession) -> int:
    # Rows of a pending erasure are left to its eraser, which counts them for the receipt.
    is_deleted = and_(Conversation.deleted_at.is_not(None), ~CONVERSATION_RETENTION.is_fenced)
    await _EXPIRING_CONVERSATIONS.record_expired_rows(session)
    return await repository.purge_conversations(session, or_(is_deleted, CONVERSATION_RETENTION.is_expired))


@hooks.register_locator(TargetKind.CONVERSATION)
async def locate_conversation(
    session: AsyncSession, tenant_id: str, conversation_id: str
) -> LocatedTarget | None:
    conversation = await repository.find_tenant_conversation(session, tenant_id, conversation_id)
    return LocatedTarget(id=conversation.id, person_key=conversation.owner) if conversation else None
