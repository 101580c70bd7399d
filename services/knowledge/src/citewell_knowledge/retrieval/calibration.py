"""Embeds queries, and maps the cosine similarities of every embedding model to a common scale."""

import asyncio
import base64
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_contracts.gateway.inference import EMBED, EmbedRequest
from citewell_knowledge.index.codecs import Vectors
from citewell_knowledge.index.targets import CorpusState
from citewell_knowledge.retrieval import calibration_samples

# If a model separates general from personal questions by less than this fraction of its similarity span,
# every query counts as personal, so that no memory is filtered out by mistake.
_MIN_PERSONAL_SEPARATION = 0.1


async def embed_texts(
    app: AppContext,
    caller: Caller,
    corpus: CorpusState,
    texts: Sequence[str],
    purpose: Literal["query", "passage"],
) -> Vectors:
    """Embed `texts` in the vector space of `corpus`, as an interactive request."""
    request = EmbedRequest(
        instance_id=corpus.embedding_instance_id,
        texts=list(texts),
        purpose=purpose,
        space=corpus.space,
        awaited=True,
    )
    response = await app.service_client.send_request(EMBED, request, caller)
    return np.frombuffer(base64.b64decode(response.vectors), "<f4").reshape(len(texts), response.dimensions)


def _compute_mean_pairwise_cosine(vectors: Vectors) -> float:
    return float((vectors @ vectors.T)[~np.eye(len(vectors), dtype=np.bool_)].mean())


@dataclass(frozen=True)
class PersonalQueryClassifier:
    """A linear model that scores a general question at about 0, and a question about the caller at about 1."""

    weights: Vectors
    bias: float

    @classmethod
    def fit_samples(cls, general: Vectors, personal: Vectors, span: float) -> "PersonalQueryClassifier":
        # Exclude each sample's cosine with itself, to estimate the projection of an unseen question.
        cross_cosine = float((general @ personal.T).mean())
        low = cross_cosine - _compute_mean_pairwise_cosine(general)
        high = _compute_mean_pairwise_cosine(personal) - cross_cosine
        direction = personal.mean(axis=0) - general.mean(axis=0)
        if high - low < _MIN_PERSONAL_SEPARATION * span:
            return cls(np.zeros_like(direction), 1)
        return cls(direction / (high - low), -low / (high - low))

    def score_query(self, query: Vectors) -> float:
        return float(query @ self.weights) + self.bias


@dataclass(frozen=True)
class Calibration:
    """One model's cosines on the calibration samples. It is independent of the corpus and of its size."""

    # The mean cosine of a question and an unrelated passage.
    unrelated_cosine: float
    # How much higher the mean cosine of a question and its answer is.
    span: float
    personal_classifier: PersonalQueryClassifier

    @classmethod
    def fit_samples(cls, questions: Vectors, answers: Vectors, personal_questions: Vectors) -> "Calibration":
        cosines = questions @ answers.T
        off_diagonal = cosines[~np.eye(len(cosines), dtype=np.bool_)]
        unrelated_cosine = float(off_diagonal.mean())
        # The lower bounds avoid amplifying the noise of a model that cannot separate the pairs.
        span = max(float(cosines.diagonal().mean()) - unrelated_cosine, 4 * float(off_diagonal.std()), 0.01)
        return cls(
            unrelated_cosine, span, PersonalQueryClassifier.fit_samples(questions, personal_questions, span)
        )

    def to_similarity(self, cosines: Vectors) -> Vectors:
        """Rescale `cosines` to about 0 for an unrelated segment, and about 1 for one that answers the query."""
        return (cosines - self.unrelated_cosine) / self.span


class CalibrationCache:
    """Calibrates each vector space once per process for Latin script, and once for all other scripts."""

    def __init__(self, app: AppContext) -> None:
        self._app = app
        self._tasks: dict[tuple[str, str | None, bool], asyncio.Task[Calibration]] = {}

    async def get_calibration(self, caller: Caller, corpus: CorpusState, is_latin: bool) -> Calibration:
        key = (corpus.embedding_instance_id, corpus.space, is_latin)
        task = self._tasks.get(key)
        if task is not None and not task.cancelled():
            # Another caller's error may contain provider details that `caller` must not see, so do not share it.
            with suppress(Exception):
                return await asyncio.shield(task)
        task = self._tasks[key] = asyncio.create_task(self._calibrate_model(caller, corpus, is_latin))
        return await asyncio.shield(task)

    async def _calibrate_model(self, caller: Caller, corpus: CorpusState, is_latin: bool) -> Calibration:
        if is_latin:
            pairs, personal_questions = (
                calibration_samples.ENGLISH_PAIRS,
                calibration_samples.PERSONAL_ENGLISH,
            )
        else:
            pairs, personal_questions = (
                calibration_samples.CHINESE_PAIRS,
                calibration_samples.PERSONAL_CHINESE,
            )
        questions, answers = zip(*pairs, strict=True)
        query_vectors = await embed_texts(
            self._app, caller, corpus, (*questions, *personal_questions), "query"
        )
        answer_vectors = await embed_texts(self._app, caller, corpus, answers, "passage")
        return Calibration.fit_samples(
            query_vectors[: len(questions)], answer_vectors, query_vectors[len(questions) :]
        )
