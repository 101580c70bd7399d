"""Embeds a query in the background, once per vector space."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from citewell_common.context import AppContext
from citewell_common.text.analysis import normalize_text
from citewell_contracts.access import Caller
from citewell_knowledge.index.codecs import Vectors
from citewell_knowledge.index.local.keyword_index import is_latin
from citewell_knowledge.index.targets import CorpusState
from citewell_knowledge.retrieval.calibration import Calibration, CalibrationCache, embed_texts
from citewell_knowledge.retrieval.long_queries import select_embedded_text


class QueryEmbedding(NamedTuple):
    vector: Vectors
    calibration: Calibration


class QueryEmbedder:
    """The embedding tasks of one search. Retries reuse them."""

    def __init__(self, app: AppContext, caller: Caller) -> None:
        self._app, self._caller = app, caller
        self._tasks_by_space: dict[str | None, asyncio.Task[QueryEmbedding]] = {}
        self.last_awaited_corpus: CorpusState | None = None

    async def start_embedding(self, corpora: Iterable[CorpusState], query: str) -> None:
        """Send a request for each new vector space, so that the model runs while this process continues."""
        previous_task_count = len(self._tasks_by_space)
        for corpus in corpora:
            if corpus.space and corpus.space not in self._tasks_by_space:
                self._tasks_by_space[corpus.space] = asyncio.create_task(self._embed_query(corpus, query))
        if len(self._tasks_by_space) > previous_task_count:
            for _ in range(3):  # Sending takes this many iterations of the event loop.
                await asyncio.sleep(0)

    async def wait_for_embedding(self, corpus: CorpusState) -> QueryEmbedding:
        embedding = await asyncio.shield(self._tasks_by_space[corpus.space])
        self.last_awaited_corpus = corpus
        return embedding

    def close(self) -> None:
        for task in self._tasks_by_space.values():
            if not task.cancel() and not task.cancelled():
                task.exception()  # Mark it as retrieved: the lane reported it, or did not need the result.

    async def _embed_query(self, corpus: CorpusState, query: str) -> QueryEmbedding:
        text = select_embedded_text(query)
        (vector,) = await embed_texts(self._app, self._caller, corpus, [text], "query")
        cache = self._app.get_singleton(CalibrationCache)
        calibration = await cache.get_calibration(self._caller, corpus, is_latin(normalize_text(text)))
        return QueryEmbedding(vector, calibration)
