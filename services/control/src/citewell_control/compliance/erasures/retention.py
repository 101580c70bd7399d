"""Erasers that delete nothing, and report in the receipt which data Control keeps."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import Erasure
from citewell_contracts.access import PLATFORM_DOMAIN
from citewell_contracts.retention import ErasureCounts
from citewell_control.audit.repository import count_principal_events

hooks = RetentionHooks()


@hooks.register_eraser("audit events")
async def count_audit_events(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    reason = "The audit log is append-only. It contains ids and actions, but no content."
    return ErasureCounts(kept=await count_principal_events(session, erasure.principals), reason=reason)


@hooks.register_eraser("platform account")
async def count_accounts(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    account_count = sum(principal.domain == PLATFORM_DOMAIN for principal in erasure.principals)
    reason = "Names, roles and keys belong to identity management. Disable the account there."
    return ErasureCounts(kept=account_count, reason=reason if account_count else None)
