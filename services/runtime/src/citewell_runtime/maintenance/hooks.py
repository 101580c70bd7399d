"""The rules that apply revocations made after a backup to Runtime's restored tables."""

from sqlalchemy import case, func, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.maintenance.hooks import MaintenanceHooks
from citewell_common.maintenance.restore import RestoreRule, create_update_action
from citewell_common.retention.policy import Condition
from citewell_contracts.runtime.conversations import CompactionState
from citewell_runtime.conversations.compaction.errors import SUMMARY_NOT_RESTORED_ERROR
from citewell_runtime.conversations.redaction.repository import redact_marked_rows
from citewell_runtime.models.agents import Agent
from citewell_runtime.models.conversations import Compaction, Conversation, Turn
from citewell_runtime.models.resolvers import Resolver


async def _revoke_summaries(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    """Mark the compactions that match `condition` as revoked, and redact those that are not held."""
    # A COMMITTED summary may have reached Knowledge. It keeps its state, so that its pending job deletes it.
    state = case(
        (Compaction.state == CompactionState.COMMITTED, Compaction.state), else_=CompactionState.FAILED
    )
    await session.execute(
        update(Compaction)
        .where(condition)
        .values(forgotten=True, state=state, error=SUMMARY_NOT_RESTORED_ERROR)
    )
    await redact_marked_rows(session)


MAINTENANCE_HOOKS = MaintenanceHooks(
    restore_rules={
        # `definition` contains the agent's access settings.
        "agents": RestoreRule(
            Agent, copied_columns=["definition", "base_ids", "known_moves", "workspace_id", "project_id"]
        ),
        # The retention sweep purges a soft-deleted conversation and its summaries, unless it is held.
        "conversations": RestoreRule(
            Conversation,
            Conversation.deleted_at.is_(None),
            create_update_action(Conversation, deleted_at=func.now()),
        ),
        "answers": RestoreRule(Turn, Turn.conversation_id.is_(None)),
        # A summary that was pending at the backup may since have been edited or deleted in Knowledge.
        "undelivered summaries": RestoreRule(Compaction, Compaction.summary.is_not(None), _revoke_summaries),
        "resolvers": RestoreRule(Resolver, copied_columns=["url", "identity_domain"]),
    }
)
