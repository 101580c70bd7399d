"""Disables restored webhooks whose secret or receiver may no longer be trusted."""

from sqlalchemy import func, select, true
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.maintenance.restore import RestoreNotice
from citewell_common.retention.policy import Condition
from citewell_knowledge.models.webhooks import Webhook
from citewell_knowledge.webhooks.service import replace_secret

DISABLED_WEBHOOKS_NOTICE = RestoreNotice(
    "These webhooks are disabled, and their secrets are revoked. Replace each secret, then enable the webhook",
    func.concat(Webhook.id, " of tenant ", Webhook.tenant_id),
)


async def revoke_webhooks(app: AppContext, session: AsyncSession, condition: Condition) -> None:
    for webhook in await session.scalars(select(Webhook).where(condition)):
        replace_secret(app, webhook, overlap_seconds=0)
        webhook.enabled = False


async def quarantine_restored_database(app: AppContext) -> dict[str, list[str]]:
    """Revoke every webhook, since any may have been deleted after the backup. Return notices by heading."""
    async with app.db.begin_transaction() as session:
        await revoke_webhooks(app, session, true())
        labels = sorted(await session.scalars(select(DISABLED_WEBHOOKS_NOTICE.label)))
    return {DISABLED_WEBHOOKS_NOTICE.heading: labels} if labels else {}
