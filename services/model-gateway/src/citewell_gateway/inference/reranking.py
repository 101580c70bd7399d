"""The rerank use case."""

import numpy as np

from citewell_common.context import CallerContext
from citewell_contracts.access import AccessScope
from citewell_contracts.gateway.inference import ModelType, RerankRequest, RerankScores
from citewell_gateway.inference.batching import gather_or_cancel, iter_batches, to_finite_array
from citewell_gateway.inference.metering import track_usage
from citewell_gateway.inference.resolution import resolve_model
from citewell_gateway.onnx.weights import FloatArray
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.providers.registry import PRESETS
from citewell_gateway.providers.transport import Transport
from citewell_gateway.usage.meter import UsageCounters

# In characters, and more than any local model's input limit. The query is truncated in advance, because it
# is tokenized once per document.
_MAX_LOCAL_QUERY_LENGTH = 8000


async def rerank_documents(
    context: CallerContext, scope: AccessScope, request: RerankRequest
) -> RerankScores:
    model = await resolve_model(context.app, scope, request.instance_id, ModelType.RERANK)
    async with track_usage(context, model, [request.query, *request.documents]) as usage:
        if isinstance(model, RemoteModel):
            scores = await _rerank_remotely(context.app.get_singleton(Transport), model, request, usage)
        else:
            loaded_model = await model.get_loaded_model(wait_for_startup=False)
            query = request.query[:_MAX_LOCAL_QUERY_LENGTH]
            pairs = await loaded_model.tokenize_pairs(query, request.documents)
            scores = await loaded_model.score_pairs(pairs, scope.tenant_id)
            usage.input_tokens = sum(map(len, pairs))
    return RerankScores(scores=scores.tolist())


async def _rerank_remotely(
    transport: Transport, model: RemoteModel, request: RerankRequest, usage: UsageCounters
) -> FloatArray:
    settings, preset = model.settings, PRESETS[model.connection.provider]

    async def score_batch(texts: list[str]) -> tuple[FloatArray, int]:
        result = await preset.adapter.rerank_texts(transport, model, request.query, texts)
        return to_finite_array(model.connection, result.values), result.token_count

    batch_size = settings.batch_size or preset.rerank_batch_size
    batches = iter_batches(request.documents, batch_size, settings.max_batch_tokens)
    results = await gather_or_cancel(map(score_batch, batches))
    usage.input_tokens = sum(token_count for _, token_count in results)
    scores = np.concatenate([batch_scores for batch_scores, _ in results])
    if settings.scores_are_logits:
        return np.asarray(
            (1 + np.tanh(scores / 2)) / 2
        )  # The logistic function, in a form that cannot overflow.
    if scores.min() < 0 or scores.max() > 1:
        raise model.connection.build_invalid_reply_error(
            "returned scores outside the range 0 to 1. Set scoresAreLogits on the instance"
        )
    return scores
