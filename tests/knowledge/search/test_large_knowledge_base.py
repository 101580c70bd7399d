"""Grants, filters and vector recall with 50,000 segments, searched in memory and with the HNSW index."""

import random
from functools import partial

import numpy as np
import pytest

from benchmarks.search_support import bulk
from tests.support.api import KB_PATH, get_success_json, search_base
from tests.support.identities import create_embed_app, create_grant, create_user
from tests.support.provider import ScriptedProvider
from tests.support.searching import create_base_with_files

SEGMENT_COUNT, SEGMENTS_PER_FILE = 50_000, 25
WORDS = [f"{first}{second}{third}x" for first in "bcdfgh" for second in "aeiou" for third in "klmnprst"]
# These values suffice for six dimensions, and build several times faster than the defaults.
HNSW_OPTIONS = "WITH (m = 5, ef_construction = 10)"
MODES = ("hybrid", "keyword", "vector")


class LargeKnowledgeBase:
    def __init__(self, stack, admin, provider):
        rng = random.Random(3)
        self.provider, self.admin, self.stack = provider, admin, stack
        self.instance_id = provider.register_instance(admin, "EMBEDDING")
        self.texts = [" ".join(rng.choices(WORDS, k=rng.randint(4, 9))) for _ in range(SEGMENT_COUNT)]
        self.queries = [
            " ".join(rng.sample(self.texts[7 * SEGMENTS_PER_FILE + offset].split(), 3)) for offset in range(8)
        ]
        vectors = np.random.default_rng(3).normal(size=(SEGMENT_COUNT, provider.dimensions))
        self.vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
        self.code, self.file_ids, _ = self.create_knowledge_base(slice(None))

    def set_hnsw_enabled(self, code, is_enabled):
        statement = """
            UPDATE collection SET has_graph = %s
            WHERE id = (SELECT collection_id FROM corpus JOIN base USING (id) WHERE code = %s)"""
        self.stack.run_sql("knowledge", statement, [is_enabled, code])

    def create_knowledge_base(self, segment_slice):
        code, _ = create_base_with_files(
            self.admin, {"first.txt": "first"}, embeddingInstanceId=self.instance_id, accessMode="FILE_GRANTS"
        )
        base_id = get_success_json(self.admin.get(f"{KB_PATH}/{code}"))["id"]
        url = self.stack.database_urls["knowledge"]
        return code, *bulk.load_passages(
            url,
            base_id,
            self.texts[segment_slice],
            self.vectors[segment_slice],
            SEGMENTS_PER_FILE,
            HNSW_OPTIONS,
        )

    def search_exact(self, query, segment_indices):
        cosines = self.vectors[segment_indices].astype(np.float64) @ self.provider.embed_text(query)
        return [self.texts[segment_indices[index]] for index in np.argsort(-cosines)[:10]]


@pytest.fixture(scope="module")
def shared_knowledge_base(stack, admin):
    with ScriptedProvider(dimensions=6) as provider:
        knowledge_base = LargeKnowledgeBase(stack, admin, provider)
        yield knowledge_base
        get_success_json(admin.delete(f"{KB_PATH}/{knowledge_base.code}"))


@pytest.fixture(params=["memory", "hnsw"])
def knowledge_base(request, shared_knowledge_base):
    shared_knowledge_base.uses_hnsw = request.param == "hnsw"
    shared_knowledge_base.set_hnsw_enabled(shared_knowledge_base.code, shared_knowledge_base.uses_hnsw)
    return shared_knowledge_base


def search_scored_texts(client, code, query, **options):
    result = search_base(client, code, query, minRelevance=0, **options)
    assert not result["partial"], result["lanes"]
    return [(hit["text"], hit["score"]) for hit in result["hits"]]


def test_single_granted_file_scores_like_knowledge_base_with_only_that_file(admin, knowledge_base):
    user, segment_indices = create_user(admin), range(7 * SEGMENTS_PER_FILE, 8 * SEGMENTS_PER_FILE)
    grant_id = create_grant(admin, knowledge_base.code, user, fileId=knowledge_base.file_ids[7])
    single_file_code, (single_file_id,), _ = knowledge_base.create_knowledge_base(
        slice(segment_indices.start, segment_indices.stop)
    )
    knowledge_base.set_hnsw_enabled(single_file_code, knowledge_base.uses_hnsw)
    create_grant(admin, single_file_code, user, fileId=single_file_id)
    search_large = partial(search_scored_texts, user, knowledge_base.code)
    for query in knowledge_base.queries:
        texts = [text for text, _ in search_large(query, mode="vector")]
        assert texts == knowledge_base.search_exact(query, segment_indices)
        for mode in MODES:
            expected = search_scored_texts(user, single_file_code, query, mode=mode)
            assert search_large(query, mode=mode) == expected != []

    get_success_json(admin.delete(f"{KB_PATH}/{knowledge_base.code}/grants/{grant_id}"))
    assert [search_large(knowledge_base.queries[0], mode=mode) for mode in MODES] == [[], [], []]


def test_search_without_grant_returns_nothing_for_any_role_filter_or_domain(admin, knowledge_base):
    user = create_user(admin)
    other_domain_grant = {"domain": create_embed_app(admin)["id"], "subject": user.id, "folder": "bulk"}
    get_success_json(admin.post(f"{KB_PATH}/{knowledge_base.code}/grants", json=other_domain_grant))
    code, query = knowledge_base.code, knowledge_base.queries[0]
    for client in (user, admin):
        for mode in MODES:
            assert search_scored_texts(client, code, query, mode=mode) == []
        assert (
            search_scored_texts(client, code, query, filter={"fileIds": knowledge_base.file_ids[:10]}) == []
        )


@pytest.mark.parametrize(
    ("label", "file_step"), [(None, 1), ("tenth", 10), ("hundredth", 100), ("thousandth", 1000)]
)
def test_vector_search_matches_exact_scan_under_any_filter(admin, knowledge_base, label, file_step):
    user = create_user(admin)
    create_grant(admin, knowledge_base.code, user, folder="bulk")
    segment_indices = [index for index in range(SEGMENT_COUNT) if index // SEGMENTS_PER_FILE % file_step == 0]
    search_filter = {"metadata": {label: 0}} if label else {}
    correct_count = 0
    for query in knowledge_base.queries:
        hits = search_scored_texts(user, knowledge_base.code, query, mode="vector", filter=search_filter)
        texts = {text for text, _ in hits}
        correct_count += len(texts & set(knowledge_base.search_exact(query, segment_indices)))
    assert correct_count >= 0.95 * 10 * len(knowledge_base.queries)
