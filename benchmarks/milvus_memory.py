"""Measures a Knowledge replica's memory while a knowledge base grows, with Milvus Lite as the search backend.

    python -m benchmarks.milvus_memory --home DIR [--sizes 30000 300000] [--backend local]

Passages are random words with random vectors, inserted directly into the database. `--home` must be empty.
"""

import argparse
import contextlib
import random
import time
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchmarks.search_support import bulk
from tests.support.api import KB_PATH, get_success_json
from tests.support.milvus import MilvusServer
from tests.support.provider import ScriptedProvider
from tests.support.searching import create_base_with_files, post_search
from tests.support.stacks import Stack
from tests.support.waiting import wait_until

_WORDS = [f"w{number:x}z".translate(str.maketrans("0123456789", "ghijklmnop")) for number in range(20_000)]
_IS_COPIED_SQL = """
SELECT 1 FROM corpus JOIN milvus_copy ON corpus_id = id WHERE synced_number = change_number AND scan_cursor IS NULL"""
# Milvus Lite is written in Python, and scans every row in each request.
_ENVIRONMENT = {"CITEWELL_DEFAULT_MODEL": "off", "CITEWELL_LANE_SECONDS": "100"}


def measure_sizes(stack: Stack, provider: ScriptedProvider, arguments: argparse.Namespace) -> None:
    admin, rng, loaded_count = stack.create_client(), random.Random(0), 0
    instance_id = provider.register_instance(admin, "EMBEDDING")
    code, _ = create_base_with_files(admin, {"first.txt": "first"}, embeddingInstanceId=instance_id)
    base_id = get_success_json(admin.get(f"{KB_PATH}/{code}"))["id"]
    for size in arguments.sizes:
        texts = [" ".join(rng.choices(_WORDS, k=arguments.words)) for _ in range(size - loaded_count)]
        vectors = np.random.default_rng(size).standard_normal((len(texts), arguments.dimensions), np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        bulk.load_passages(stack.database_urls["knowledge"], base_id, texts, vectors, 100)
        loaded_count, started, latencies = size, time.perf_counter(), []
        if arguments.backend == "milvus":
            wait_until(lambda: stack.run_sql("knowledge", _IS_COPIED_SQL), timeout=7200, interval=1)
            print(f"Copied {len(texts):,} passages in {time.perf_counter() - started:.0f} s", flush=True)
        for text in rng.sample(texts, arguments.queries):
            started = time.perf_counter()
            result = get_success_json(post_search(admin, code, text, minRelevance=0))
            latencies.append(time.perf_counter() - started)
            assert not result["partial"] and text in [hit["text"] for hit in result["hits"]], result["lanes"]
        megabytes = {
            name: psutil.Process(stack.get_pid(name)).memory_info().rss // 2**20
            for name in ("knowledge", "knowledge-worker", "milvus")
            if name in stack.supervisor.children
        }
        print(f"{size:,} passages: RSS in MB {megabytes}, p50 {1000 * median(latencies):.0f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--home", type=Path, required=True, help="home directory of the stack to start")
    parser.add_argument("--sizes", type=int, nargs="+", default=[30_000, 300_000])
    parser.add_argument("--backend", choices=["milvus", "local"], default="milvus")
    parser.add_argument("--words", type=int, default=20, help="words per passage")
    parser.add_argument("--dimensions", type=int, default=384)
    parser.add_argument("--queries", type=int, default=10, help="searches per size")
    arguments = parser.parse_args()
    milvus, uses_milvus = MilvusServer(arguments.home.resolve() / "milvus", 10), arguments.backend == "milvus"
    stack = Stack(arguments.home.resolve(), _ENVIRONMENT | (milvus.environment if uses_milvus else {}))
    with contextlib.closing(stack), ScriptedProvider(dimensions=arguments.dimensions) as provider:
        if uses_milvus:
            stack.supervisor.add_children(milvus.build_child())
        stack.launch(("control", "knowledge", "gateway"), ("knowledge",))
        measure_sizes(stack, provider, arguments)


if __name__ == "__main__":
    main()
