"""A loaded local model: its tokenizer, its inference sessions and its two batch queues."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, Truncation

from citewell_common.scheduling import has_competing_tenants
from citewell_contracts.gateway.inference import ANSWER_VERIFIER_INSTANCE
from citewell_contracts.gateway.local import Manifest
from citewell_gateway.onnx.batching import BatchQueue, BatchRunner, TokenIds
from citewell_gateway.onnx.sessions import ExportedSession, QuantizedSession
from citewell_gateway.onnx.weights import FloatArray

# A text to embed, or a query and a document to score.
TokenizerInput = str | tuple[str, str]

# Up to this many characters, tokenizing is faster than dispatching the work to a thread.
_MAX_INLINE_TEXT_LENGTH = 1000
# A single query is limited by each core's memory bandwidth, so it runs on up to this many cores.
MAX_QUERY_THREADS = 4
# An instruction-tuned model scores a pair by answering a yes-or-no question about it.
_PROMPTS_BY_MODEL_ID = {
    ANSWER_VERIFIER_INSTANCE: 'Does "{document}" contain the correct answer to "{query}"?\nOPTIONS:\n- yes\n- no'
}
_MAX_PROMPT_QUERY_LENGTH, _MAX_PROMPT_DOCUMENT_LENGTH = 600, 1000
_MIN_PROBE_COSINE = 0.99
_MAX_PROBE_SCORE_ERROR = 0.02


class ProbeFailed(Exception):
    """A loaded model's output does not match its manifest."""


class LoadedModel:
    def __init__(
        self, manifest: Manifest, model_directory: Path, graph_path: Path, thread_count: int
    ) -> None:
        self.manifest, self._thread_count = manifest, thread_count
        is_quantized = manifest.graph_path is None
        self._session: BatchRunner = (
            QuantizedSession(graph_path)
            if is_quantized
            else ExportedSession(graph_path, manifest.pooling, manifest.max_tokens)
        )
        # A second session holds a second copy of the weights, which is small only for an int8 graph.
        self._parallel_session = (
            QuantizedSession(graph_path, min(thread_count, MAX_QUERY_THREADS))
            if is_quantized and manifest.type == "EMBEDDING" and thread_count > 1
            else None
        )
        self._tokenizer = Tokenizer.from_file(str(model_directory / manifest.tokenizer_path)).compile()

    def start_workers(self, bulk_niceness: int) -> None:
        # Threads with a higher niceness are preempted by the operating system. So a query's embedding comes
        # first, then reranking, which takes about a hundred times as long, and then imports.
        is_reranker = self.manifest.type == "RERANK"
        self._urgent_queue = BatchQueue(
            "model-urgent",
            self._session,
            self._thread_count,
            niceness=bulk_niceness * 2 // 3 if is_reranker else 0,
            parallel_runner=self._parallel_session,
            is_fifo=is_reranker,
        )
        self._bulk_queue = BatchQueue(
            "model-bulk", self._session, self._thread_count, bulk_niceness, is_background=True
        )

    def stop_workers(self) -> None:
        self._urgent_queue.stop_workers()
        self._bulk_queue.stop_workers()

    async def tokenize_texts(
        self, texts: Sequence[TokenizerInput], *, extra_tokens: int = 0
    ) -> list[TokenIds]:
        """Tokenize `texts`, truncated to `max_tokens + extra_tokens`. Extra tokens reveal an oversized text."""
        truncation = Truncation(self.manifest.max_tokens + extra_tokens)

        def encode_texts() -> list[TokenIds]:
            # A special token in the input, such as <|endoftext|>, is encoded as plain text.
            encodings = self._tokenizer.encode_batch(
                texts, encode_special_tokens=True, padding=None, truncation=truncation
            )
            return [encoding.ids for encoding in encodings]

        if len(texts) == 1 and isinstance(texts[0], str) and len(texts[0]) <= _MAX_INLINE_TEXT_LENGTH:
            return encode_texts()
        return await asyncio.to_thread(encode_texts)

    async def tokenize_pairs(self, query: str, documents: Sequence[str]) -> list[TokenIds]:
        """Tokenize a reranker's input: `query` paired with each of `documents`, or its prompt about them."""
        if not (prompt := _PROMPTS_BY_MODEL_ID.get(self.manifest.id)):
            return await self.tokenize_texts([(query, document) for document in documents])
        # Truncation would remove the end of the prompt, so the inserted texts are shortened instead.
        query = query[:_MAX_PROMPT_QUERY_LENGTH]
        return await self.tokenize_texts(
            [prompt.format(query=query, document=text[:_MAX_PROMPT_DOCUMENT_LENGTH]) for text in documents]
        )

    async def embed_tokens(
        self, texts: Sequence[TokenIds], *, is_urgent: bool, tenant_id: str = ""
    ) -> FloatArray:
        """Return one unit vector per tokenized text."""
        queue = self._urgent_queue if is_urgent else self._bulk_queue
        vectors = await asyncio.wrap_future(queue.submit_texts(texts, tenant_id, has_competing_tenants()))
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    async def score_pairs(self, pairs: Sequence[TokenIds], tenant_id: str = "") -> FloatArray:
        """Return one relevance score per tokenized pair of query and document."""
        future = self._urgent_queue.submit_texts(pairs, tenant_id, has_competing_tenants())
        return (await asyncio.wrap_future(future))[:, 0]

    async def run_probe(self) -> None:
        """Run inference, and raise `ProbeFailed` unless the output matches the manifest's reference values."""
        if self.manifest.type == "EMBEDDING":
            [vector] = await self.embed_tokens(await self.tokenize_texts(["A short probe."]), is_urgent=True)
            if len(vector) != self.manifest.dimensions or not np.isfinite(vector).all():
                raise ProbeFailed(
                    f"the probe returned {len(vector)} values; expected {self.manifest.dimensions} finite values"
                )
        for case in self.manifest.probe:
            expected = np.array(case.expected)
            if case.query is None:
                [vector] = await self.embed_tokens(await self.tokenize_texts([case.text]), is_urgent=True)
                actual = vector[: len(expected)]
                cosine = actual @ expected / np.linalg.norm(actual) / np.linalg.norm(expected)
                if not cosine >= _MIN_PROBE_COSINE:  # The negation also rejects NaN.
                    raise ProbeFailed(
                        f"the probe vector has cosine similarity {cosine:.3f} to the reference; "
                        f"expected at least {_MIN_PROBE_COSINE}"
                    )
            else:
                [score] = await self.score_pairs(await self.tokenize_pairs(case.query, [case.text]))
                if not abs(score - expected[0]) <= _MAX_PROBE_SCORE_ERROR:
                    raise ProbeFailed(f"the probe score is {score:.3f}; expected {expected[0]:.3f}")
