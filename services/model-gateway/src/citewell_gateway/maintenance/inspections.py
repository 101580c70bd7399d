"""The `citewell doctor` check that providers still serve the embedding models of their instances."""

import asyncio
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.maintenance.hooks import build_findings
from citewell_contracts.access import AccessScope
from citewell_contracts.gateway.inference import EmbedRequest, ModelType, VectorSpaceMismatch
from citewell_contracts.maintenance import Finding
from citewell_contracts.problems import Problem
from citewell_gateway.inference.fingerprints import FINGERPRINT_TEXT
from citewell_gateway.inference.metering import translate_model_errors
from citewell_gateway.inference.remote_embedding import RemoteEmbedder
from citewell_gateway.inference.resolution import resolve_model
from citewell_gateway.models.instances import ModelInstance
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.usage.meter import UsageCounters

_TIMEOUT_SECONDS = 15


async def _is_model_replaced(app: AppContext, tenant_id: str, instance_id: str) -> bool:
    # A disabled instance or an outage is not a finding: it returns errors, and never wrong results.
    with suppress(Problem, TimeoutError):
        scope = AccessScope(tenant_id, whole_tenant=True)
        model = await resolve_model(app, scope, instance_id, ModelType.EMBEDDING)
        assert isinstance(model, RemoteModel), "a stored instance belongs to a provider account"
        model.settings.max_retries = 0
        request = EmbedRequest(instance_id=instance_id, texts=[FINGERPRINT_TEXT], purpose="query")
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                with translate_model_errors(model):
                    await RemoteEmbedder(app, model, request, UsageCounters()).embed_texts()
        except VectorSpaceMismatch:
            return True
    return False


async def inspect_embedding_models(app: AppContext, session: AsyncSession) -> list[Finding]:
    statement = select(ModelInstance.tenant_id, ModelInstance.id).where(
        ModelInstance.fingerprint.is_not(None)
    )
    instances = (await session.execute(statement)).tuples().all()
    results = await asyncio.gather(*(_is_model_replaced(app, *instance) for instance in instances))
    return build_findings(
        "Embedding instances whose provider now serves another model",
        "Restore the original model, or add a new instance and switch the knowledge bases to it.",
        [
            instance_id
            for (_, instance_id), is_replaced in zip(instances, results, strict=True)
            if is_replaced
        ],
    )
