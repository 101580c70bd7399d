"""Runs the peer systems in their own Python environment: python peers.py JOB_DIRECTORY.

It indexes the job that `peer_client.py` wrote, then answers each JSON line on stdin with a line of measurements.
The environment needs `pip install sentence-transformers lancedb haystack-ai pgvector-haystack rjieba onnxruntime
ml_dtypes`. The last two run Citewell's encoder, whose package `peer_client.py` puts on the path.
"""

import json
import logging
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
# Hybrid search logs a deprecation for each query, which would count against its time.
os.environ["LANCEDB_LOG"] = "error"

import lancedb
import numpy as np
import pyarrow
import rjieba
import torch
from haystack import Document
from haystack.components.joiners import DocumentJoiner
from haystack.utils import Secret
from haystack_integrations.components.retrievers import pgvector as retrievers
from haystack_integrations.document_stores.pgvector import PgvectorDocumentStore
from lancedb.index import FTS, HnswSq
from sentence_transformers import SentenceTransformer

from citewell_gateway.onnx.batching import compute_padded_length
from citewell_gateway.onnx.sessions import QuantizedSession

MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
# Below this row count, LanceDB's exact scan is fast and is its most accurate search.
LANCE_HNSW_MIN_ROWS = 50_000

# Each new connection would log that the HNSW index exists.
logging.getLogger("haystack_integrations").setLevel(logging.ERROR)


class LancePeer:
    name = f"LanceDB {version('lancedb')}"

    def __init__(self, job_directory, job):
        self.database, self.language = lancedb.connect(job_directory / "lance"), job["language"]

    def open_index(self):
        self.table = self.database.open_table("passages")

    def build_index(self, texts, vectors):
        column = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        rows = pyarrow.table({"id": range(len(texts)), "text": texts, "vector": column})
        table = self.database.create_table("passages", rows, mode="overwrite")
        ngram_config = FTS(
            base_tokenizer="ngram",
            ngram_min_length=1,
            ngram_max_length=2,
            stem=False,
            remove_stop_words=False,
        )
        fts_configs = {"english": FTS(), "chinese": ngram_config, "mixed": FTS(base_tokenizer="icu")}
        table.create_index("text", config=fts_configs[self.language])
        if len(texts) >= LANCE_HNSW_MIN_ROWS:
            table.create_index("vector", config=HnswSq(distance_type="dot"))

    def search(self, query, vector, limit):
        hybrid_query = self.table.search(query_type="hybrid").vector(vector).text(query.replace('"', " "))
        return (
            hybrid_query.distance_type("dot").select(["id", "text"]).limit(limit).to_arrow()["id"].to_pylist()
        )


class HaystackPeer:
    name = f"Haystack {version('haystack-ai')} + pgvector"

    def __init__(self, job_directory, job):
        self.job, self.table = job, "haystack_" + job_directory.name.replace("-", "_")
        self.joiner = DocumentJoiner(join_mode="reciprocal_rank_fusion")
        self.thread_local = threading.local()

    def create_store(self, **options):
        return PgvectorDocumentStore(
            connection_string=Secret.from_env_var("PEER_DATABASE_URL"),
            create_extension=False,
            table_name=self.table,
            embedding_dimension=384,
            vector_type="halfvec",
            vector_function="inner_product",
            hnsw_index_name=f"{self.table}_graph",
            keyword_index_name=f"{self.table}_words",
            hnsw_ef_search=100,
            **options,
        )

    def segment_words(self, text):
        """Segment Chinese text, because PostgreSQL's parser splits only at spaces and punctuation."""
        return text if text.isascii() else " ".join(rjieba.cut(text))

    def open_index(self):
        """Create retrievers for the current thread, because a store has a single cursor."""
        store = self.create_store(search_strategy="hnsw")
        self.thread_local.vector_retriever = retrievers.PgvectorEmbeddingRetriever(document_store=store)
        self.thread_local.keyword_retriever = retrievers.PgvectorKeywordRetriever(document_store=store)

    def build_index(self, texts, vectors):
        store = self.create_store(recreate_table=True)
        for start in range(0, len(texts), 2000):
            indexes = range(start, min(start + 2000, len(texts)))
            store.write_documents(
                [
                    Document(
                        id=str(index),
                        content=self.segment_words(texts[index]),
                        embedding=vectors[index].tolist(),
                    )
                    for index in indexes
                ]
            )
        self.create_store(search_strategy="hnsw").count_documents()  # Builds the HNSW index in bulk.

    def search(self, query, vector, limit):
        if not hasattr(self.thread_local, "keyword_retriever"):
            self.open_index()
        rankings = [
            self.thread_local.vector_retriever.run(query_embedding=vector.tolist(), top_k=limit)["documents"],
            self.thread_local.keyword_retriever.run(query=self.segment_words(query), top_k=limit)[
                "documents"
            ],
        ]
        return [
            int(document.id) for document in self.joiner.run(documents=rankings, top_k=limit)["documents"]
        ]


def time_call(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def measure_latency(peer, encode_text, queries, limit):
    results = [
        time_call(lambda query: peer.search(query, encode_text(query), limit), query) for query in queries
    ]
    return {
        "rankings": [ranking for ranking, _ in results],
        "milliseconds": [seconds * 1000 for _, seconds in results],
    }


def measure_throughput(peer, encode_text, queries, limit, clients):
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # The clients already saturate the cores.
    with ThreadPoolExecutor(clients) as pool:
        # The first batch opens each thread's connection.
        for batch in ([query[::-1] for query in queries[: 3 * clients]], queries):
            _, seconds = time_call(
                list, pool.map(lambda query: peer.search(query, encode_text(query), limit), batch)
            )
    torch.set_num_threads(thread_count)
    return len(queries) / seconds


def main(job_directory):
    job = json.loads((job_directory / "job.json").read_bytes())
    # Without hardware support, bfloat16 is several times slower than float32.
    dtype = torch.bfloat16 if "_bf16" in Path("/proc/cpuinfo").read_text() else torch.float32
    print(f"The peers' encoder uses {dtype}", file=sys.stderr)
    model = SentenceTransformer(MODEL, model_kwargs={"dtype": dtype})
    texts, embedding_seconds = job["texts"], None

    def encode_text(text):
        return model.encode(text, normalize_embeddings=True, show_progress_bar=False).astype(np.float32)

    session = QuantizedSession(Path(job["graph_path"]), job["thread_count"])

    def encode_text_as_citewell(text):
        token_ids = model.tokenizer.backend_tokenizer.encode(text).ids
        [vector] = session([token_ids], compute_padded_length(token_ids))
        return vector / np.linalg.norm(vector)

    if not (job_directory / "vectors.npy").exists():
        vectors, embedding_seconds = time_call(encode_text, texts)
        np.save(job_directory / "vectors.npy", vectors)
    peers, import_rates = [LancePeer(job_directory, job), HaystackPeer(job_directory, job)], {}
    for peer in peers:
        marker_path, build_seconds = job_directory / f"{type(peer).__name__}.built", 0
        if not marker_path.exists():
            _, build_seconds = time_call(peer.build_index, texts, np.load(job_directory / "vectors.npy"))
            marker_path.touch()
        import_rates[peer.name] = embedding_seconds and len(texts) / (embedding_seconds + build_seconds)
        peer.open_index()
        measure_latency(peer, encode_text, [text[:40] for text in texts[:50]], 10)
    print(json.dumps(import_rates), flush=True)
    for request in map(json.loads, sys.stdin):
        run_measurement = measure_throughput if "clients" in request else measure_latency
        encoder = encode_text_as_citewell if request.pop("uses_citewell_encoder", False) else encode_text
        print(
            json.dumps({peer.name: run_measurement(peer, encoder, **request) for peer in peers}), flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
