"""Knowledge's database and a Milvus server, with the writer, the sync job and both backends in the test process."""

import os
from unittest import mock

import numpy as np
import pytest
from pgvector import HalfVector

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.leases import claim_job
from citewell_common.settings import ServiceSettings
from citewell_contracts.wire import generate_id
from citewell_knowledge.app import SERVICE
from citewell_knowledge.index import writer
from citewell_knowledge.index.corpora import ensure_corpus
from citewell_knowledge.index.layout import read_layout
from citewell_knowledge.index.milvus.encoding import hash_text
from citewell_knowledge.index.milvus.sync import SYNC_MILVUS, SyncPayload, sync_corpus
from citewell_knowledge.index.segments import Source, build_embedding_inputs, build_segment
from citewell_knowledge.index.targets import SearchTarget, read_corpus_states
from citewell_knowledge.index.vectors import ensure_vector_table
from citewell_knowledge.models.index import CorpusKind
from tests.support.milvus import MilvusServer

DIMENSIONS = 16


class IndexedCorpus:
    def __init__(self, app):
        self.app, self.tenant_id, self.id = app, generate_id(), None

    @staticmethod
    def embed_text(text):
        vector = np.random.default_rng(hash_text(text)).normal(size=DIMENSIONS).astype(np.float32)
        return vector / np.linalg.norm(vector)

    async def put_texts(self, texts_by_source_id):
        """Replace each source with one segment per text, and store their vectors."""
        sources = [
            Source(key, "1", list(map(build_segment, texts))) for key, texts in texts_by_source_id.items()
        ]
        async with self.app.db.begin_transaction() as session:
            self.id = (await ensure_corpus(session, self.tenant_id, CorpusKind.BUSINESS, "key")).id
            await ensure_vector_table(
                session, (await read_layout(session, self.id)).live, "space", DIMENSIONS
            )
            vectors = {
                digest: HalfVector(self.embed_text(text)).to_binary()
                for source in sources
                for segment in source.segments
                for digest, text in build_embedding_inputs(self.id, segment.text, "", segment.children)
            }
            collection = (await read_layout(session, self.id)).live
            await writer.publish_embedded_sources(session, self.id, sources, collection, vectors)

    async def remove_sources(self, *source_ids):
        async with self.app.db.begin_transaction() as session:
            await writer.remove_sources(session, self.id, source_ids)

    async def sync_milvus(self):
        async with self.app.db.begin_transaction() as session:
            await enqueue_job(session, SYNC_MILVUS, self.tenant_id, SyncPayload(corpus_id=self.id))
        job = await claim_job(self.app, SYNC_MILVUS.queue.name, {SYNC_MILVUS.name: SYNC_MILVUS})
        try:
            await sync_corpus(job)
        finally:
            await job.delete_row()

    async def open_searcher(self, backend, allowed_source_ids=None):
        (state,) = await read_corpus_states(self.app.db, self.tenant_id, [self.id])
        return backend.open_searcher(SearchTarget(state, allowed_source_ids), needs_vectors=True)

    async def read_texts(self, segment_ids):
        rows = await self.app.db.fetch_rows(
            "SELECT id, text FROM passage WHERE id = ANY(%s)", [segment_ids.tolist()]
        )
        return list(map(dict(rows).get, segment_ids.tolist()))


@pytest.fixture(scope="session")
def milvus(infra):
    server = MilvusServer(infra.home / "milvus")
    infra.supervisor.add_children(server.build_child())
    yield server
    infra.supervisor.stop_children("milvus", grace_seconds=0)


@pytest.fixture(scope="session")
def index_environment(infra, milvus):
    # Without the local backend as a stand-in, every search reaches Milvus.
    limits = {"CITEWELL_MILVUS_MAX_LOCAL_SEGMENTS": "0", "CITEWELL_JOB_LEASE_SECONDS": "600"}
    return infra.create_environment("knowledge", migrate=True) | milvus.environment | limits


@pytest.fixture(scope="module")
async def index_app(index_environment):
    with mock.patch.dict(os.environ, index_environment):
        async with SERVICE.open_app_context(ServiceSettings()) as app:
            yield app


@pytest.fixture
def create_corpus(index_app):
    return lambda: IndexedCorpus(index_app)
