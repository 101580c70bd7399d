"""Embeds texts at a provider, within limits that are configured on the instance or learned from errors."""

import numpy as np

from citewell_common.context import AppContext
from citewell_contracts.gateway.inference import EmbedRequest, ProviderRefused, VectorSpaceMismatch
from citewell_gateway.inference import repository
from citewell_gateway.inference.batching import (
    MIN_SPLIT_LENGTH,
    estimate_tokens,
    gather_or_cancel,
    iter_batches,
    merge_vectors,
    split_in_half,
    to_finite_array,
)
from citewell_gateway.inference.fingerprints import FINGERPRINT_TEXT, verify_fingerprint
from citewell_gateway.onnx.weights import FloatArray
from citewell_gateway.providers.connection import InputTooLong, RemoteModel
from citewell_gateway.providers.registry import PRESETS
from citewell_gateway.providers.transport import Transport
from citewell_gateway.usage.meter import UsageCounters


class LearnedBatchSizes(dict[str, int]):
    """Maps an instance id to a batch size that its provider accepted after rejecting twice that size."""

    def __init__(self, app: AppContext) -> None:
        super().__init__()


class RemoteEmbedder:
    """Executes one embedding request."""

    def __init__(
        self, app: AppContext, model: RemoteModel, request: EmbedRequest, usage: UsageCounters
    ) -> None:
        self._app, self._model, self._request, self._usage = app, model, request, usage
        self._preset = PRESETS[model.connection.provider]
        self._vector_size = model.vector_size
        self._learned_batch_sizes = app.get_singleton(LearnedBatchSizes)
        self._prefix = request.select_prefix(model.settings.query_prefix, model.settings.passage_prefix)

    async def embed_texts(self) -> FloatArray:
        """Return one unit vector per text of the request."""
        texts, max_tokens = self._request.texts, self._model.settings.max_input_tokens
        if self._request.purpose == "plain":
            return await self._embed_in_batches(texts)
        parts_by_text = [self._split_to_limit(text, max_tokens) if max_tokens else [text] for text in texts]
        all_parts = [part for parts in parts_by_text for part in parts]
        *part_vectors, fingerprint_vector = await self._embed_in_batches([*all_parts, FINGERPRINT_TEXT])
        await verify_fingerprint(self._app.db, self._model, fingerprint_vector)
        vectors = iter(part_vectors)
        return np.stack(
            [
                merge_vectors(parts, [next(vectors) for _ in parts]) if len(parts) > 1 else next(vectors)
                for parts in parts_by_text
            ]
        )

    def _split_to_limit(self, text: str, max_tokens: int) -> list[str]:
        if len(text) < MIN_SPLIT_LENGTH or estimate_tokens(self._prefix + text) <= max_tokens:
            return [text]
        return [part for half in split_in_half(text) for part in self._split_to_limit(half, max_tokens)]

    async def _embed_in_batches(self, texts: list[str]) -> FloatArray:
        settings = self._model.settings
        batch_size = settings.batch_size or self._preset.embedding_batch_size
        batch_size = min(batch_size, self._learned_batch_sizes.get(self._model.id, batch_size))
        batches = iter_batches(texts, batch_size, settings.max_batch_tokens)
        results = await gather_or_cancel(map(self._embed_or_split, batches))
        return np.concatenate([vectors for vectors, _ in results])

    async def _embed_or_split(self, texts: list[str]) -> tuple[FloatArray, bool]:
        """Return the vectors of `texts`, and whether the provider accepted them without splitting."""
        try:
            return await self._embed_batch(texts), True
        except ProviderRefused as error:
            if not self._should_split(error, texts):
                raise
        # The halves are sent sequentially, so that an error unrelated to size causes few requests.
        if len(texts) == 1:
            parts = split_in_half(texts[0])
            part_vectors = [(await self._embed_or_split([part]))[0][0] for part in parts]
            return merge_vectors(parts, part_vectors)[None], False
        half_size = -(-len(texts) // 2)
        first_vectors, is_first_accepted = await self._embed_or_split(texts[:half_size])
        second_vectors, is_second_accepted = await self._embed_or_split(texts[half_size:])
        if is_first_accepted and is_second_accepted:
            self._learned_batch_sizes[self._model.id] = half_size
        return np.concatenate([first_vectors, second_vectors]), False

    def _should_split(self, error: ProviderRefused, texts: list[str]) -> bool:
        """Return whether a smaller batch or a shorter text may avoid `error`."""
        if error.members.get("providerStatus") not in (400, 413, 422):
            return False
        if len(texts) > 1:
            return True
        is_splittable = self._request.purpose != "plain" and len(texts[0]) >= MIN_SPLIT_LENGTH
        return is_splittable and isinstance(error.__cause__, InputTooLong)

    async def _embed_batch(self, texts: list[str]) -> FloatArray:
        model, transport = self._model, self._app.get_singleton(Transport)
        # The fingerprint must be the same for queries and passages. `is` excludes an equal text of the caller.
        prefixed_texts = [text if text is FINGERPRINT_TEXT else self._prefix + text for text in texts]
        result = await self._preset.adapter.embed_texts(
            transport, model, prefixed_texts, is_bulk=not self._request.urgent
        )
        vectors = to_finite_array(model.connection, result.values)
        if vectors.ndim != 2 or not (norms := np.linalg.norm(vectors, axis=1, keepdims=True)).all():
            raise model.connection.build_invalid_reply_error("did not return one non-zero vector per text")
        self._usage.input_tokens += result.token_count
        vector_size = vectors.shape[1]
        if self._vector_size is None:
            self._vector_size = await repository.pin_vector_size(self._app.db, model.id, vector_size)
        if vector_size != self._vector_size:
            raise VectorSpaceMismatch(
                model.connection.format_error(
                    f"returned {vector_size} dimensions, but the instance has {self._vector_size}. "
                    "Add a new instance for the model that it now serves"
                )
            )
        return np.asarray(vectors / norms)
