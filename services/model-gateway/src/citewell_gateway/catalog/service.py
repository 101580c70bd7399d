"""Use cases that manage catalog sources and publish the built-in templates."""

from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.outbound import check_url
from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.gateway.templates import NewSource, SyncRequest, SyncState, TemplateFacts
from citewell_gateway.accounts.repository import get_account
from citewell_gateway.catalog import repository
from citewell_gateway.catalog.sync import enqueue_sync
from citewell_gateway.local_models.registry import load_built_in_manifests
from citewell_gateway.models.catalog import CatalogSource

_BUILT_IN_TEMPLATES_PATH = Path(__file__).with_name("built_in_templates.json")


def _load_built_in_templates() -> dict[str, TemplateFacts]:
    remote_templates = TypeAdapter(list[TemplateFacts]).validate_json(_BUILT_IN_TEMPLATES_PATH.read_bytes())
    templates_by_id = {
        repository.build_template_id(None, template): template for template in remote_templates
    }
    for model_id, manifest in load_built_in_manifests().items():
        templates_by_id[model_id] = TemplateFacts(
            provider="local", model=manifest.repository, name=manifest.name, type=ModelType(manifest.type)
        )
    return templates_by_id


async def publish_built_in_templates(session: AsyncSession) -> None:
    """Publish the templates that are packaged with the service, so that a catalog exists offline."""
    # The lock serializes replicas that start concurrently.
    await repository.lock_built_in_templates(session)
    await repository.replace_templates(session, None, _load_built_in_templates())


async def create_source(context: CallerContext, request: NewSource) -> CatalogSource:
    """Create a source without syncing it. A custom `url` requires a tenant administrator."""
    tenant_id = context.caller.tenant_id
    source = CatalogSource(**request.model_dump(by_alias=False), tenant_id=tenant_id, state=SyncState.NOT_RUN)
    if request.url:
        context.caller.require_tenant_admin()
        source.url = str(check_url(request.url))
    async with context.db.begin_transaction() as session:
        if request.account_id:
            await get_account(session, tenant_id, request.account_id, for_update=True)
        session.add(source)
    return source


async def delete_source(session: AsyncSession, tenant_id: str, source_id: str) -> None:
    await session.delete(await repository.get_source(session, tenant_id, source_id, for_update=True))


async def request_sync(session: AsyncSession, tenant_id: str, request: SyncRequest) -> CatalogSource:
    source = await repository.get_source(session, tenant_id, request.id, for_update=True)
    await enqueue_sync(session, source, allow_shrink=request.allow_shrink)
    return source
