"""The embedding of a query before its knowledge bases are read."""

from contextlib import suppress

import pytest

from citewell_contracts.knowledge.bases import BaseNotFound
from citewell_contracts.knowledge.search import SearchRequest
from citewell_knowledge.index.targets import CorpusState
from citewell_knowledge.retrieval.query_embedding import QueryEmbedder
from citewell_knowledge.search import prefetch
from tests.support.services import build_caller

LOCAL_CORPUS = CorpusState("corpus", 1, False, "collection", "local-embedding", "local-space", 384, False)
PROVIDER_CORPUS = LOCAL_CORPUS._replace(embedding_instance_id="instance", space="provider-space")


@pytest.fixture
def run_search(monkeypatch):
    """A function that runs one search, and returns the instance ids that were prefetched."""
    prefetcher, instance_ids = prefetch.EmbeddingPrefetcher(None), []

    async def embed_query(self, corpus, query):
        instance_ids.append(corpus.embedding_instance_id)
        return corpus.space, query

    monkeypatch.setattr(QueryEmbedder, "_embed_query", embed_query)

    async def run_search(corpus, subject="user", **fields):
        instance_ids.clear()
        request = SearchRequest(**{"bases": ["handbook"], "query": "leave", **fields})
        with suppress(BaseNotFound):
            async with prefetcher.open_embedder(build_caller(subject=subject), request) as embedder:
                prefetched_ids = list(instance_ids)
                if corpus is None:
                    raise BaseNotFound("The caller lost access.")
                await embedder.start_embedding([corpus], request.query)
                assert await embedder.wait_for_embedding(corpus) == (corpus.space, request.query)
                assert instance_ids.count(corpus.embedding_instance_id) == 1
        return prefetched_ids

    return run_search


async def test_local_model_is_prefetched_only_for_same_caller_bases_and_mode(run_search):
    assert await run_search(LOCAL_CORPUS) == []
    assert await run_search(LOCAL_CORPUS, query="travel") == ["local-embedding"]
    for overrides in ({"subject": "other"}, {"bases": ["other"]}, {"mode": "keyword"}):
        assert await run_search(LOCAL_CORPUS, **overrides) == []


@pytest.mark.parametrize("next_corpus", [PROVIDER_CORPUS, None])
async def test_prefetch_stops_after_switch_to_provider_or_lost_access(run_search, next_corpus):
    await run_search(LOCAL_CORPUS)
    assert [await run_search(next_corpus) for _ in range(3)] == [["local-embedding"], [], []]


async def test_least_recently_used_prediction_is_evicted(run_search, monkeypatch):
    monkeypatch.setattr(prefetch, "_MAX_PREDICTIONS", 2)
    for subject in ("first", "second", "first", "third"):
        await run_search(LOCAL_CORPUS, subject)
    assert await run_search(LOCAL_CORPUS, "first") == ["local-embedding"]
    assert await run_search(LOCAL_CORPUS, "second") == []


async def test_first_corpus_of_shared_vector_space_selects_instance(monkeypatch):
    async def embed_query(self, corpus, query):
        return corpus.embedding_instance_id

    monkeypatch.setattr(QueryEmbedder, "_embed_query", embed_query)
    embedder = QueryEmbedder(None, build_caller())
    second_corpus = PROVIDER_CORPUS._replace(embedding_instance_id="second-instance")
    await embedder.start_embedding([PROVIDER_CORPUS, second_corpus], "leave")
    assert await embedder.wait_for_embedding(second_corpus) == PROVIDER_CORPUS.embedding_instance_id
