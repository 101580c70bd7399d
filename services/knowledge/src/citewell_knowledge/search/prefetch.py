"""Starts a query's embedding while its knowledge bases are still being read and authorized."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_contracts.gateway.local import LOCAL_PREFIX
from citewell_contracts.knowledge.search import SearchRequest
from citewell_knowledge.index.targets import CorpusState
from citewell_knowledge.retrieval.query_embedding import QueryEmbedder

_MAX_PREDICTIONS = 10_000


class EmbeddingPrefetcher:
    """Predicts a search's embedding model from the caller's previous search of the same knowledge bases.

    Only a local model is predicted, so a wrong prediction reaches neither a provider nor a token budget.
    """

    def __init__(self, app: AppContext) -> None:
        self._app = app
        # Ordered from least to most recently used.
        self._predicted_corpora: dict[int, CorpusState] = {}

    @asynccontextmanager
    async def open_embedder(self, caller: Caller, request: SearchRequest) -> AsyncIterator[QueryEmbedder]:
        key = hash((caller.principal.key, request.mode, *request.bases))
        with closing(QueryEmbedder(self._app, caller)) as embedder:
            if predicted_corpus := self._predicted_corpora.pop(key, None):
                await embedder.start_embedding([predicted_corpus], request.query)
            yield embedder
        if (corpus := embedder.last_awaited_corpus) and corpus.embedding_instance_id.startswith(LOCAL_PREFIX):
            self._predicted_corpora[key] = corpus
            if len(self._predicted_corpora) > _MAX_PREDICTIONS:
                del self._predicted_corpora[next(iter(self._predicted_corpora))]
