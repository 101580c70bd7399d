"""Compares the default embedding model's CPU time and accuracy with sentence-transformers on the same texts.

    python -m benchmarks.embedding_speed BEIR_DIRECTORY... [--peer-python PATH/TO/python]

A passage is the first 300 characters of a document, which is the maximum length of a child segment.
"""

import argparse
import asyncio
import json
import subprocess
import time
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np

from citewell_cli import paths
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.registry import load_built_in_manifests
from citewell_gateway.local_models.settings import LocalModelSettings

MANIFEST = load_built_in_manifests()[DEFAULT_EMBEDDING_INSTANCE]


def read_texts(directories, file_name, count):
    """Return up to `count` texts, taken in equal shares from `file_name` in each of `directories`."""
    texts = []
    for directory in directories:
        with (directory / file_name).open(encoding="utf-8") as lines:
            texts += [json.loads(line)["text"][:300] for line in islice(lines, count // len(directories))]
    return texts


async def measure_citewell(passages, queries):
    local_model = LocalModel(MANIFEST, LocalModelSettings(model_dir=paths.get_cache_directory() / "models"))
    local_model.schedule_download_and_start()
    while local_model.state.busy:
        await asyncio.sleep(0.1)
    model = await local_model.get_loaded_model(wait_for_startup=False)

    async def measure_embedding(texts, clock, is_urgent):
        """Embed `texts`, and return the seconds elapsed on `clock` and the vectors."""
        start_time = clock()
        vectors = await model.embed_tokens(await model.tokenize_texts(texts), is_urgent=is_urgent)
        return clock() - start_time, vectors

    async def measure_query_latency():
        latencies = []
        for query in queries:
            await asyncio.sleep(0.01)
            latencies.append((await measure_embedding([query], time.perf_counter, is_urgent=True))[0])
        return f"p50 {median(latencies) * 1000:.1f} ms, p95 {np.percentile(latencies, 95) * 1000:.1f} ms"

    start_time = time.perf_counter()
    passage_seconds, passage_vectors = await measure_embedding(passages, time.process_time, is_urgent=False)
    print(f"Throughput on all cores: {len(passages) / (time.perf_counter() - start_time):.0f} passages/s")
    query_results = [await measure_embedding([query], time.process_time, is_urgent=True) for query in queries]

    print(f"Query latency, idle: {await measure_query_latency()}")
    import_task = asyncio.create_task(measure_embedding(passages * 20, time.perf_counter, is_urgent=False))
    print(f"Query latency, during an import: {await measure_query_latency()}")
    import_task.cancel()
    await local_model.stop_model()
    return {
        "passage_seconds": passage_seconds,
        "query_seconds": median(seconds for seconds, _ in query_results),
        "vectors": np.concatenate([passage_vectors, *(vectors for _, vectors in query_results)]),
    }


def measure_peer(python_path, passages, queries):
    job = {"passages": passages, "queries": queries} | MANIFEST.model_dump(include={"repository", "revision"})
    command = [python_path, "-P", Path(__file__).with_name("embedding_peer.py")]
    process = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True)
    return {f"sentence-transformers, {name}": result for name, result in json.loads(process.stdout).items()}


def print_results(results, passage_count):
    reference = results.get("sentence-transformers, float32")
    print("| Route | passages per CPU second | CPU ms per query | lowest cosine to float32 |")
    print("|---|---|---|---|")
    for name, result in results.items():
        min_cosine = "-"
        if reference:
            min_cosine = f"{np.multiply(result['vectors'], reference['vectors']).sum(axis=1).min():.4f}"
        passage_rate, query_ms = passage_count / result["passage_seconds"], result["query_seconds"] * 1000
        print(f"| {name} | {passage_rate:.1f} | {query_ms:.1f} | {min_cosine} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--passages", type=int, default=600)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--peer-python", help="a Python interpreter with sentence-transformers installed")
    options = parser.parse_args()
    passages = read_texts(options.directories, "corpus.jsonl", options.passages)
    queries = read_texts(options.directories, "queries.jsonl", options.queries)
    results = {"Citewell": asyncio.run(measure_citewell(passages, queries))}
    if options.peer_python:
        results |= measure_peer(options.peer_python, passages, queries)
    print_results(results, len(passages))


if __name__ == "__main__":
    main()
