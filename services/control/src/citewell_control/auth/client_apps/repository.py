"""Queries on the `embed_app` table."""

from typing import NamedTuple

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_common.db.pagination import paginate_query
from citewell_contracts.control import identity as api
from citewell_contracts.wire import Page, PageRequest
from citewell_control.models.credentials import EmbedApp
from citewell_control.repository import select_tenant_rows

_ACTIVE_APP_SQL = """
SELECT app.tenant_id, encrypted_secret, generation, allowed_origins, requests_per_minute, tokens_per_day
FROM embed_app app JOIN tenant ON tenant.id = app.tenant_id
WHERE app.id = %s AND NOT app.disabled AND NOT tenant.disabled
"""
_ALLOWED_ORIGIN_SQL = "SELECT 1 FROM embed_app WHERE allowed_origins ? %s AND NOT disabled LIMIT 1"


class ActiveEmbedApp(NamedTuple):
    """An enabled application of an enabled tenant."""

    tenant_id: str
    encrypted_secret: str
    generation: int
    allowed_origins: list[str]
    requests_per_minute: int | None
    tokens_per_day: int | None


async def find_active_app(db: Database, app_id: str) -> ActiveEmbedApp | None:
    rows = await db.fetch_rows(_ACTIVE_APP_SQL, [app_id])
    return ActiveEmbedApp(*rows[0]) if rows else None


async def is_origin_allowed(db: Database, origin: str) -> bool:
    """Return whether any enabled application lists `origin`."""
    return bool(await db.fetch_rows(_ALLOWED_ORIGIN_SQL, [origin]))


async def list_apps(session: AsyncSession, tenant_id: str, request: PageRequest) -> Page[api.EmbedAppView]:
    statement = select_tenant_rows(tenant_id, EmbedApp)
    return await paginate_query(session, statement, EmbedApp.id, request, api.EmbedAppView.model_validate)
