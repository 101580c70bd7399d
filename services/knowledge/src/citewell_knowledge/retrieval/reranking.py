"""Scores the top hits with a cross-encoder, and blends its scores with those of the lanes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_contracts.gateway.inference import RERANK, RerankRequest
from citewell_contracts.problems import BadReply
from citewell_knowledge.retrieval.hits import Hit
from citewell_knowledge.retrieval.signals import Floats

RERANK_DEPTH = 20
_MAX_QUERY_LENGTH = 1000
# The weight of the rerank score relative to the fusion score. A provider's model is usually large, and dominates.
_RERANK_WEIGHT = 4.0
# A small local model alone ranks worse than the lanes do, so it only adjusts their order.
_RERANK_WEIGHT_BY_INSTANCE = {"local-reranker": 0.2, "local-verifier": 0.2}
_LANE_RELEVANCE_WEIGHT = 1.3
# The exponent suppresses all but rerank scores close to 1, which get the same weight for every model.
_CONFIDENCE_EXPONENT = 8
_CONFIDENCE_WEIGHT = 0.6


def blend_scores(
    fusion_scores: Floats, relevance: Floats, rerank_scores: Floats, rerank_weight: float
) -> tuple[NDArray[np.intp], Floats]:
    """Return the hits' new order, and in that order their non-increasing relevance."""
    confidence = rerank_scores**_CONFIDENCE_EXPONENT
    order = np.argsort(
        -(fusion_scores + rerank_weight * rerank_scores + _CONFIDENCE_WEIGHT * confidence), kind="stable"
    )
    weighted_mean = (_LANE_RELEVANCE_WEIGHT * relevance + rerank_weight * rerank_scores) / (
        _LANE_RELEVANCE_WEIGHT + rerank_weight
    )
    scores = np.maximum(weighted_mean, confidence)
    return order, np.maximum.accumulate(scores[order][::-1])[::-1]


async def rerank_hits(
    app: AppContext, caller: Caller, instance_id: str, query: str, hits: Sequence[Hit]
) -> list[Hit]:
    """Return copies of `hits`, reordered and rescored with the rerank model `instance_id`."""
    documents = [f"{hit.context}\n{hit.text}".strip() for hit in hits]
    request = RerankRequest(instance_id=instance_id, query=query[:_MAX_QUERY_LENGTH], documents=documents)
    rerank_scores = (await app.service_client.send_request(RERANK, request, caller)).scores
    if len(rerank_scores) != len(hits):
        raise BadReply(
            f"Rerank model {instance_id} returned {len(rerank_scores)} scores for {len(hits)} documents."
        )
    fusion_scores, relevance = np.array([(hit.fusion_score, hit.score) for hit in hits]).T
    rerank_weight = _RERANK_WEIGHT_BY_INSTANCE.get(instance_id, _RERANK_WEIGHT)
    order, scores = blend_scores(fusion_scores, relevance, np.clip(rerank_scores, 0, 1), rerank_weight)
    return [
        replace(hits[index], score=score)
        for index, score in zip(order, scores.round(6).tolist(), strict=True)
    ]
