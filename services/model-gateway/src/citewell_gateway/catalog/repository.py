"""Queries on catalog sources and model templates."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import timedelta

from sqlalchemy import Select, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.gateway.templates import (
    CatalogSourceNotFound,
    ListTemplates,
    ModelTemplateNotFound,
    SourceView,
    SyncState,
    TemplateFacts,
    TemplateState,
    TemplateView,
)
from citewell_contracts.wire import Page, PageRequest
from citewell_gateway.models.catalog import CatalogSource, ModelTemplate

_BUILT_IN_TEMPLATES_LOCK_KEY = "shipped templates"


def _select_templates(tenant_id: str) -> Select[ModelTemplate]:
    """Select the tenant's templates and the built-in ones."""
    return select(ModelTemplate).where(
        or_(ModelTemplate.tenant_id == tenant_id, ModelTemplate.tenant_id.is_(None))
    )


async def list_templates(session: AsyncSession, tenant_id: str, request: ListTemplates) -> Page[TemplateView]:
    statement = _select_templates(tenant_id)
    if request.provider:
        statement = statement.where(ModelTemplate.provider == request.provider)
    if request.type:
        statement = statement.where(ModelTemplate.type == request.type)
    if request.query:
        columns = (ModelTemplate.model, ModelTemplate.name)
        statement = statement.where(
            or_(*(column.icontains(request.query, autoescape=True) for column in columns))
        )
    if not request.include_retired:
        statement = statement.where(ModelTemplate.state != TemplateState.RETIRED)
    return await paginate_query(session, statement, ModelTemplate.id, request, TemplateView.model_validate)


async def get_template(session: AsyncSession, tenant_id: str, template_id: str) -> ModelTemplate:
    if template := await session.scalar(_select_templates(tenant_id).where(ModelTemplate.id == template_id)):
        return template
    raise ModelTemplateNotFound(f"There is no template {template_id!r}. See /api/models/templates.")


async def count_published_templates(session: AsyncSession, source_id: str) -> int:
    statement = select(func.count()).where(
        ModelTemplate.source_id == source_id, ModelTemplate.state != TemplateState.RETIRED
    )
    return await session.scalar(statement) or 0


def build_template_id(source_id: str | None, template: TemplateFacts) -> str:
    """Return an id that is stable across syncs and sorts by provider."""
    digest = hashlib.sha256(f"{source_id} {template.model}".encode()).hexdigest()
    return f"{template.provider}-{digest[:16]}"


async def lock_built_in_templates(session: AsyncSession) -> None:
    """Acquire an advisory lock until the end of the transaction."""
    await session.execute(
        select(func.pg_advisory_xact_lock(func.hashtextextended(_BUILT_IN_TEMPLATES_LOCK_KEY, 0)))
    )


async def replace_templates(
    session: AsyncSession, source: CatalogSource | None, templates_by_id: Mapping[str, TemplateFacts]
) -> None:
    """Upsert the templates of `source` and retire its others. A `source` of None means the built-in ones."""
    source_id, tenant_id = (source.id, source.tenant_id) if source else (None, None)
    await session.execute(
        update(ModelTemplate).where(ModelTemplate.source_id == source_id).values(state=TemplateState.RETIRED)
    )
    rows = [
        {"id": template_id, "source_id": source_id, "tenant_id": tenant_id}
        | template.model_dump(exclude_none=True, by_alias=False)
        for template_id, template in sorted(templates_by_id.items())
    ]
    statement = insert(ModelTemplate)
    updated_columns = {name: statement.excluded[name] for name in TemplateFacts.model_fields}
    await session.execute(statement.on_conflict_do_update(index_elements=["id"], set_=updated_columns), rows)


def _select_sources(tenant_id: str) -> Select[CatalogSource]:
    return select(CatalogSource).where(CatalogSource.tenant_id == tenant_id)


async def list_sources(session: AsyncSession, tenant_id: str, request: PageRequest) -> Page[SourceView]:
    statement = _select_sources(tenant_id)
    return await paginate_query(session, statement, CatalogSource.id, request, SourceView.model_validate)


async def get_source(
    session: AsyncSession, tenant_id: str, source_id: str, *, for_update: bool = False
) -> CatalogSource:
    statement = _select_sources(tenant_id).where(CatalogSource.id == source_id)
    if source := await session.scalar(statement.with_for_update() if for_update else statement):
        return source
    raise CatalogSourceNotFound(f"There is no catalog source {source_id!r}. See /api/models/catalog-sources.")


async def lock_stale_daily_sources(session: AsyncSession) -> Iterable[CatalogSource]:
    """Lock and return the daily sources of all tenants that were not published in the last 24 hours."""
    published_at = CatalogSource.published_at
    is_stale = or_(published_at.is_(None), published_at < func.now() - timedelta(days=1))
    return await session.scalars(select(CatalogSource).where(CatalogSource.daily, is_stale).with_for_update())


def mark_source_published(source: CatalogSource, digest: str, detail: str) -> None:
    source.state, source.snapshot, source.detail = SyncState.PUBLISHED, digest, detail
    source.published_at = func.now()


async def mark_source_failed(session: AsyncSession, source_id: str, detail: str) -> None:
    await session.execute(
        update(CatalogSource)
        .where(CatalogSource.id == source_id)
        .values(state=SyncState.FAILED, detail=detail)
    )
