"""Creates and updates embedding applications, and rotates their secrets."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext, CallerContext
from citewell_contracts.access import Caller
from citewell_contracts.control import identity as api
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.credentials.service import generate_secret
from citewell_control.models.credentials import EmbedApp
from citewell_control.repository import apply_changes, get_tenant_row, save_row


async def create_app(
    context: CallerContext, session: AsyncSession, request: api.NewEmbedApp, audit: AuditRecorder
) -> api.EmbedAppWithSecret:
    embed_app = EmbedApp(tenant_id=context.caller.tenant_id, **dict(request))
    return await _save_with_new_secret(context.app, session, embed_app, audit)


async def update_app(
    session: AsyncSession, caller: Caller, changes: api.EmbedAppChanges, audit: AuditRecorder
) -> EmbedApp:
    embed_app = await get_tenant_row(session, caller.tenant_id, EmbedApp, changes.id, lock=True)
    apply_changes(
        embed_app, changes, "name", "allowed_origins", "disabled", nullable_field="requests_per_minute"
    )
    apply_changes(embed_app, changes, nullable_field="tokens_per_day")
    await save_row(session, embed_app)
    audit.record_change(session, {"id": embed_app.id})
    return embed_app


async def rotate_secret(
    context: CallerContext, session: AsyncSession, app_id: str, audit: AuditRecorder
) -> api.EmbedAppWithSecret:
    """Replace the application's secret, which invalidates all tokens signed with the old one."""
    embed_app = await get_tenant_row(session, context.caller.tenant_id, EmbedApp, app_id, lock=True)
    embed_app.generation += 1
    return await _save_with_new_secret(context.app, session, embed_app, audit)


async def _save_with_new_secret(
    app: AppContext, session: AsyncSession, embed_app: EmbedApp, audit: AuditRecorder
) -> api.EmbedAppWithSecret:
    secret = generate_secret("cwe")
    embed_app.encrypted_secret = app.cipher.encrypt(secret.encode()).decode()
    await save_row(session, embed_app)
    audit.record_change(session, {"id": embed_app.id})
    return api.EmbedAppWithSecret(**dict(api.EmbedAppView.model_validate(embed_app)), secret=secret)
