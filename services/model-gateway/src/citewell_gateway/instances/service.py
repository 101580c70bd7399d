"""Use cases that read, create, update, delete and probe model instances."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import AccessScope, Caller
from citewell_contracts.gateway.accounts import SettingIsFixed
from citewell_contracts.gateway.inference import (
    DEFAULT_EMBEDDING_INSTANCE,
    ChatLimits,
    ChatRequest,
    EmbedRequest,
    ModelType,
    RerankRequest,
    WrongModelType,
)
from citewell_contracts.gateway.instances import (
    InstanceSettings,
    InstanceView,
    ListInstances,
    MoveInstance,
    NewInstance,
    Probe,
    SaveInstance,
)
from citewell_contracts.gateway.local import LOCAL_PREFIX
from citewell_contracts.problems import InvalidRequest, Problem
from citewell_contracts.wire import Page
from citewell_gateway.accounts.repository import get_account
from citewell_gateway.catalog.repository import get_template
from citewell_gateway.inference.chat import complete_chat
from citewell_gateway.inference.embedding import embed_texts
from citewell_gateway.inference.reranking import rerank_documents
from citewell_gateway.inference.resolution import get_readable_scope, resolve_model
from citewell_gateway.instances import repository
from citewell_gateway.instances.context_window import fetch_context_tokens, get_context_tokens
from citewell_gateway.instances.responses import to_instance_response, to_local_instance_response
from citewell_gateway.local_models.registry import LocalModelRegistry
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.models.instances import ModelInstance
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.providers.registry import PRESETS
from citewell_gateway.providers.transport import Transport

# The fields that determine an embedding instance's vector space.
_VECTOR_SPACE_FIELDS = {"account_id", "model", "dimensions", "query_prefix", "passage_prefix"}
_PROBE_TEXT = "Reply with OK."
_PROBE_TIMEOUT_SECONDS = 45
_MODEL_LIST_TIMEOUT_SECONDS = 10


async def get_instance(context: CallerContext, instance_id: str) -> InstanceView:
    return await _get_instance_in_scope(context, get_readable_scope(context.caller), instance_id)


async def _get_instance_in_scope(
    context: CallerContext, scope: AccessScope, instance_id: str
) -> InstanceView:
    if instance_id.startswith(LOCAL_PREFIX):
        return to_local_instance_response(
            await context.app.get_singleton(LocalModelRegistry).get_model(instance_id)
        )
    async with context.db.begin_snapshot() as session:
        return to_instance_response(await repository.get_instance(session, scope, instance_id))


async def get_chat_limits(context: CallerContext, instance_id: str) -> ChatLimits:
    """Return the limits of any instance of the tenant. Access was checked when an agent or base chose it."""
    scope = AccessScope(context.caller.tenant_id, whole_tenant=True)
    instance = await _get_instance_in_scope(context, scope, instance_id)
    if instance.type is not ModelType.CHAT:
        raise WrongModelType(f"The instance “{instance.name}” has type {instance.type}, not CHAT.")
    return ChatLimits(context_tokens=get_context_tokens(instance))


async def list_instances(context: CallerContext, request: ListInstances) -> Page[InstanceView]:
    """Return a page of instances. The first page starts with the installed local models, beyond `limit`."""
    scope = get_readable_scope(context.caller)
    async with context.db.begin_snapshot() as session:
        page = await repository.list_instances(session, scope, request, to_instance_response)
    if not request.cursor:
        page.items[:0] = [
            to_local_instance_response(model)
            for model in await context.app.get_singleton(LocalModelRegistry).reload_models()
            if request.type in (None, model.manifest.type)
            and (model.id == DEFAULT_EMBEDDING_INSTANCE or model.directory.is_complete())
        ]
    return page


def _get_explicit_settings(request: InstanceSettings) -> dict[str, Any]:
    return request.model_dump(include=set(InstanceSettings.model_fields), exclude_unset=True, by_alias=False)


async def _lock_compatible_account(
    session: AsyncSession, tenant_id: str, account_id: str, model_type: str
) -> ProviderAccount:
    """Lock and return the account. Raise if its provider does not support `model_type`."""
    account = await get_account(session, tenant_id, account_id, for_update=True)
    if model_type not in (supported_types := PRESETS[account.provider].model_types):
        raise InvalidRequest(
            f"type: the provider {account.provider} supports only {' and '.join(supported_types)}."
        )
    return account


async def _lock_instance(session: AsyncSession, caller: Caller, instance_id: str) -> ModelInstance:
    if instance_id.startswith(LOCAL_PREFIX):
        raise SettingIsFixed("A local model is managed under /api/models/local.")
    return await repository.get_instance(session, get_readable_scope(caller), instance_id, for_update=True)


async def create_instance(session: AsyncSession, tenant_id: str, request: NewInstance) -> ModelInstance:
    """Create an instance. Its template, if any, supplies the values that `request` omits."""
    model_type: str | None = request.type
    model_name, settings = request.model, _get_explicit_settings(request)
    if request.template_id:
        template = await get_template(session, tenant_id, request.template_id)
        if template.provider == "local":
            raise InvalidRequest(
                f"templateId: {template.id} is a local model. Start it and use its id as the instance id."
            )
        model_type, model_name = model_type or template.type, model_name or template.model
        settings = template.defaults | settings
    if not model_type or not model_name:
        raise InvalidRequest("Set `type` and `model`, or `templateId`.")
    instance = ModelInstance(
        name=request.name,
        type=model_type,
        model=model_name,
        account=await _lock_compatible_account(session, tenant_id, request.account_id, model_type),
        template_id=request.template_id,
        # Default values are stored too, so that a later release's defaults do not change this instance.
        settings=InstanceSettings(**settings).model_dump(by_alias=False),
        vector_size=request.dimensions if model_type == ModelType.EMBEDDING else None,
        enabled=request.enabled,
        probe={},
    )
    instance.set_ownership(request.to_ownership(tenant_id))
    session.add(instance)
    return instance


async def update_instance(session: AsyncSession, caller: Caller, request: SaveInstance) -> ModelInstance:
    """Apply the fields that `request` sets. The type, and an embedding instance's vector space, are immutable."""
    instance = await _lock_instance(session, caller, request.id)
    instance.increment_revision(request.revision)
    if request.type not in (None, instance.type):
        raise SettingIsFixed("The type of an instance cannot be changed. Add another instance instead.")
    account_id, model_name = request.account_id or instance.account_id, request.model or instance.model
    settings = instance.settings | _get_explicit_settings(request)
    old_values = instance.settings | {"account_id": instance.account_id, "model": instance.model}
    new_values = settings | {"account_id": account_id, "model": model_name}
    is_model_changed = any(new_values.get(name) != old_values.get(name) for name in _VECTOR_SPACE_FIELDS)
    if is_model_changed and instance.type == ModelType.EMBEDDING:
        raise SettingIsFixed(
            "The account, model, dimensions and prefixes of an embedding instance cannot be changed, since "
            "stored vectors depend on them. Add another instance and switch the knowledge bases to it."
        )
    if account_id != instance.account_id:
        instance.account = await _lock_compatible_account(
            session, instance.tenant_id, account_id, instance.type
        )
    if is_model_changed:
        instance.probe = {}
    instance.account_id, instance.model, instance.settings = account_id, model_name, settings
    if request.name is not None:
        instance.name = request.name
    if request.enabled is not None:
        instance.enabled = request.enabled
    return instance


async def move_instance(session: AsyncSession, caller: Caller, request: MoveInstance) -> ModelInstance:
    instance = await _lock_instance(session, caller, request.id)
    instance.increment_revision(request.revision)
    instance.set_ownership(request.to_ownership(instance.tenant_id))
    return instance


async def delete_instance(session: AsyncSession, caller: Caller, instance_id: str) -> None:
    await session.delete(await _lock_instance(session, caller, instance_id))


async def probe_instance(context: CallerContext, instance_id: str) -> Probe:
    """Send one small request to the instance, and store and return the outcome."""
    instance = await get_instance(context, instance_id)
    error_detail = None
    try:
        async with asyncio.timeout(_PROBE_TIMEOUT_SECONDS):
            await _send_probe_request(context, instance.id, instance.type)
    except Problem as problem:
        error_detail = problem.detail
    except TimeoutError:
        error_detail = f"The probe timed out after {_PROBE_TIMEOUT_SECONDS} s."
    probe = Probe(state="FAILED" if error_detail else "PASSED", detail=error_detail, at=datetime.now(UTC))
    if instance.type is ModelType.CHAT:
        reported_tokens = None if error_detail else await _probe_context_tokens(context, instance.id)
        probe.context_tokens = reported_tokens or instance.probe.context_tokens
    async with context.db.begin_transaction() as session:
        await repository.save_probe(session, instance.id, probe)
    return probe


async def _probe_context_tokens(context: CallerContext, instance_id: str) -> int | None:
    model = await resolve_model(context.app, get_readable_scope(context.caller), instance_id, ModelType.CHAT)
    if isinstance(model, RemoteModel):
        with suppress(TimeoutError):
            async with asyncio.timeout(_MODEL_LIST_TIMEOUT_SECONDS):
                return await fetch_context_tokens(context.app.get_singleton(Transport), model)
    return None


async def _send_probe_request(context: CallerContext, instance_id: str, model_type: ModelType) -> None:
    scope = get_readable_scope(context.caller)
    if model_type is ModelType.CHAT:
        # A low `max_tokens` fails on models that spend it on reasoning.
        body = {"messages": [{"role": "user", "content": _PROBE_TEXT}]}
        await complete_chat(context, scope, ChatRequest(instance_id=instance_id, body=body))
    elif model_type is ModelType.EMBEDDING:
        await embed_texts(
            context, scope, EmbedRequest(instance_id=instance_id, texts=[_PROBE_TEXT], purpose="query")
        )
    else:
        await rerank_documents(
            context, scope, RerankRequest(instance_id=instance_id, query=_PROBE_TEXT, documents=["OK"])
        )
