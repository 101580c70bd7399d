"""Measures search latency, throughput, recall, restart time and memory on a large knowledge base.

    python benchmarks/search_scale.py DATA/scale --home DIR [--passages N] [--embedded N] [--peers PYTHON]

The passages are inserted directly into the database. The first `--embedded` get real vectors; the rest get
random perturbations of those. Texts repeat if the corpus has too few. The data persists in --home between runs.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, harmonic_mean

import numpy as np
import psutil
from numpy.typing import NDArray
from search_support import bulk
from search_support.corpora import read_documents
from search_support.peer_client import PeerClient, run_peers
from search_support.stack import (
    embed_texts,
    format_percentiles,
    get_cpu_seconds,
    get_file_counts,
    import_files,
    run_stack,
    time_searches,
)

from citewell import Client
from citewell.transfers import upload_batch
from citewell_cli.launcher.stack import LocalStack
from citewell_contracts.knowledge.files import DELETE_FILE, InFile
from citewell_contracts.knowledge.uploads import UploadOptions
from citewell_contracts.wire import generate_id
from citewell_knowledge.index.local.caches import MIN_SNAPSHOT_ENTRIES

PASSAGES_PER_FILE = 100
CLIENT_COUNT = 16
QUERIES_PER_ROUND = 50


@dataclass
class ScaleBenchmark:
    stack: LocalStack
    client: Client
    code: str
    texts: list[str]
    vectors: NDArray[np.float32]
    first_passage_id: int
    unused_queries: Iterator[str]
    arguments: argparse.Namespace

    def take_queries(self, count: int | None = None) -> list[str]:
        """Return `count` unused queries, so that no search hits a cache."""
        return [next(self.unused_queries) for _ in range(count or self.arguments.queries)]

    def report_latency(
        self, label: str, queries: list[str], base_codes: list[str] | None = None, **options: object
    ) -> None:
        latencies, _ = time_searches(self.stack, base_codes or [self.code], queries, **options)
        print(f"{label}: {format_percentiles(latencies)}", flush=True)

    def measure_latency(self) -> None:
        queries = self.take_queries()
        before = get_cpu_seconds(self.stack)
        self.report_latency("Citewell", queries)
        cpu_by_process = (get_cpu_seconds(self.stack) - before).most_common(5)
        print(
            "  CPU ms per search:",
            ", ".join(
                f"{name} {1000 * cpu_seconds / len(queries):.2f}" for name, cpu_seconds in cpu_by_process
            ),
        )
        rate = time_searches(self.stack, [self.code], self.take_queries(), CLIENT_COUNT)[1]
        print(f"Citewell: {rate:.0f} searches/s at {CLIENT_COUNT} clients", flush=True)
        if self.arguments.peers:
            with run_peers(self.arguments.peers, self.stack, self.code, self.texts, self.vectors) as peers:
                self.compare_with_peers(peers)

    def compare_with_peers(self, peers: PeerClient) -> None:
        """Interleave the systems, so that variations in machine load affect all of them equally."""
        latencies, rates = defaultdict(list), defaultdict(list)
        for _ in range(self.arguments.queries // QUERIES_PER_ROUND):
            queries = self.take_queries(QUERIES_PER_ROUND)
            latencies["Citewell"] += time_searches(self.stack, [self.code], queries, minRelevance=0)[0]
            for peer, result in peers.search(queries, 10).items():
                latencies[peer] += result["milliseconds"]
            # The peers have now seen those queries, and their pages are cached.
            for peer, result in peers.search(
                self.take_queries(len(queries)), 10, uses_citewell_encoder=True
            ).items():
                latencies[f"{peer}, with Citewell's encoder"] += result["milliseconds"]
        for _ in range(3):
            queries = self.take_queries(self.arguments.queries // 3)
            rates["Citewell"].append(
                time_searches(self.stack, [self.code], queries, CLIENT_COUNT, minRelevance=0)[1]
            )
            for peer, rate in peers.measure_throughput(queries, 10, CLIENT_COUNT).items():
                rates[peer].append(rate)
        print("Interleaved:")
        for name, milliseconds in latencies.items():
            rate = f", {harmonic_mean(rates[name]):.0f} searches/s" if name in rates else ""
            print(f"  {name}: {format_percentiles(milliseconds)}{rate}", flush=True)

    def measure_recall(self) -> None:
        queries = self.take_queries(self.arguments.queries // 3)
        cosines = embed_texts(self.stack, queries) @ self.vectors.T
        file_numbers = np.arange(len(self.texts)) // PASSAGES_PER_FILE
        for label, file_stride in (("", 1), ("tenth", 10), ("hundredth", 100), ("thousandth", 1000)):
            options = {"filter": {"metadata": {label: 0}}} if label else {}
            recalls = []
            for query, similarities in zip(queries, cosines, strict=True):
                # Stored vectors are float16, so a similarity within 2e-4 of the tenth best counts as a tie.
                min_similarity = np.partition(similarities[file_numbers % file_stride == 0], -10)[-10] - 2e-4
                hits = self.client.search(self.code, query, mode="vector", min_relevance=0, **options).hits
                indexes = [int(hit.segment_id) - self.first_passage_id for hit in hits]
                recalls.append(
                    sum(index >= 0 and similarities[index] >= min_similarity for index in indexes) / 10
                )
            self.report_latency(
                f"{1 / file_stride:.1%} of files match the filter: vector recall@10 {fmean(recalls):.3f}; hybrid",
                self.take_queries(100),
                **options,
            )

    def measure_during_import(self) -> None:
        self.report_latency("idle", self.take_queries())
        # Import unique texts into the searched knowledge base, so that its indexes update during the searches.
        run_id, latencies = generate_id(), []
        files = [
            (
                f"{run_id}/{index}.txt",
                "\n\n".join(
                    f"{run_id[-6:]} {text}" for text in self.texts[index * 40 : index * 40 + 40]
                ).encode(),
            )
            for index in range(64)
        ]
        before, started = get_file_counts(self.client, self.code).pending, time.perf_counter()
        upload_result = self.client.run_plan(
            upload_batch(self.client.planner, self.code, files, UploadOptions())
        )
        while get_file_counts(self.client, self.code).pending > before:
            latencies += time_searches(self.stack, [self.code], self.take_queries(10))[0]
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        print(
            f"while importing for {seconds:.0f} s: {format_percentiles(latencies)} over {len(latencies)} searches",
            flush=True,
        )
        for item in upload_result.items:
            self.client.call(DELETE_FILE, InFile(kb_code=self.code, id=item.file.id))

    def measure_search_variants(self) -> None:
        for mode in ("keyword", "vector"):
            self.report_latency(f"{mode} alone", self.take_queries(100), mode=mode)
        self.report_latency("100 hits", self.take_queries(100), topK=100, minRelevance=0)
        for length in (600, 8000):
            rng = random.Random(length)
            queries = [" ".join(rng.sample(self.texts, 100))[:length] for _ in range(20)]
            self.report_latency(f"queries of {length:,} characters", queries)
        codes = [f"small-{index}" for index in range(20)]
        for index, code in enumerate(codes):
            import_files(
                self.client, code, [("a.txt", "\n\n".join(self.texts[index * 20 : index * 20 + 20]).encode())]
            )
        self.report_latency("20 small bases", self.take_queries(100), codes)

    def measure_restart(self) -> None:
        supervisor = self.stack.supervisor
        snapshot_directory = self.stack.home / "knowledge/index-snapshots"
        while len(self.texts) >= MIN_SNAPSHOT_ENTRIES and not list(snapshot_directory.glob("vectors/*-*")):
            time.sleep(1)
        supervisor.stop_children("knowledge")
        supervisor.start_children("knowledge")
        seconds = wait_for_complete_search(self.client, self.code)
        rss_bytes = psutil.Process(supervisor.children["knowledge"].process.pid).memory_info().rss
        print(
            f"after Knowledge restarts: first complete search in {seconds:.1f} s; RSS {rss_bytes / 2**20:.0f} MB"
        )


PARTS = {
    "latency": ScaleBenchmark.measure_latency,
    "recall": ScaleBenchmark.measure_recall,
    "import": ScaleBenchmark.measure_during_import,
    "wide": ScaleBenchmark.measure_search_variants,
    "restart": ScaleBenchmark.measure_restart,
}


def wait_for_complete_search(client: Client, code: str) -> float:
    started = time.perf_counter()
    while client.search(code, "python", min_relevance=0).partial:
        pass
    return time.perf_counter() - started


def build_vectors(stack: LocalStack, texts: list[str], embedded_count: int) -> NDArray[np.float32]:
    cache_path = stack.home / "scale-vectors.npy"
    if not cache_path.exists() or len(np.load(cache_path, mmap_mode="r")) < embedded_count:
        np.save(cache_path, embed_texts(stack, texts[:embedded_count]))
    real_vectors, rng = np.load(cache_path)[:embedded_count], np.random.default_rng(0)
    blocks = [real_vectors]
    for _ in range(embedded_count, len(texts), embedded_count):
        synthetic_vectors = real_vectors + 0.5 * (
            rng.permutation(real_vectors) - rng.permutation(real_vectors)
        )
        blocks.append(synthetic_vectors / np.linalg.norm(synthetic_vectors, axis=1, keepdims=True))
    return np.concatenate(blocks)[: len(texts)]


def generate_queries(texts: list[str]) -> Iterator[str]:
    """Return the distinct prefixes of `texts`, about as long as a typed question."""
    prefixes = (" ".join(text.split()[:8])[: 80 if text.isascii() else 20] for text in texts)
    distinct = list(dict.fromkeys(prefix for prefix in prefixes if len(prefix) > 8))
    random.Random(1).shuffle(distinct)
    return iter(distinct)


def prepare_benchmark(stack: LocalStack, arguments: argparse.Namespace) -> ScaleBenchmark:
    corpus = [document["text"] for document in read_documents(arguments.directory)]
    random.Random(0).shuffle(corpus)
    texts = [corpus[index % len(corpus)] for index in range(arguments.passages)]
    embedded_count = min(arguments.embedded, len(texts))
    vectors = build_vectors(stack, texts, embedded_count)
    client, code = Client(stack.url, stack.api_key), f"scale-{len(texts)}-{embedded_count}"
    marker_path = stack.home / f"{code}.json"
    if not marker_path.exists():
        import_files(client, code, [("first.txt", b"This file creates the vector table.")])
        base_id = client.ensure_base(code).id
        _, first_passage_id = bulk.load_passages(
            stack.database_urls["knowledge"], base_id, texts, vectors, PASSAGES_PER_FILE
        )
        marker_path.write_text(json.dumps(first_passage_id))
    print(
        f"{len(texts):,} passages, {len(texts) - embedded_count:,} of them with synthetic vectors", flush=True
    )
    return ScaleBenchmark(
        stack,
        client,
        code,
        texts,
        vectors,
        json.loads(marker_path.read_text()),
        generate_queries(corpus),
        arguments,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path, help="directory with corpus.jsonl or corpus.jsonl.xz")
    parser.add_argument("--home", type=Path, required=True, help="home directory of the stack to start")
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--embedded", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=600)
    parser.add_argument(
        "--peers", type=Path, help="Python interpreter with the peer packages; see search_support/peers.py"
    )
    parser.add_argument("--only", choices=PARTS, nargs="*", default=list(PARTS))
    arguments = parser.parse_args()
    with run_stack(arguments.home) as stack:
        benchmark = prepare_benchmark(stack, arguments)
        wait_for_complete_search(benchmark.client, benchmark.code)
        time_searches(stack, [benchmark.code], benchmark.take_queries(300), CLIENT_COUNT)
        for part in arguments.only:
            PARTS[part](benchmark)


if __name__ == "__main__":
    main()
