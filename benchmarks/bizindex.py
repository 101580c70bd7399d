"""Times an initial and an unchanged full sync of business references, against the embedding model's throughput.

    python benchmarks/bizindex.py --home DIR [--references 100000] [--rate-sample 10000]

The model embeds the first --rate-sample texts before and after the sync; the higher rate is the baseline.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from search_support.cpu_usage import report_cpu_usage
from search_support.stack import run_stack

from citewell import Client
from citewell.bizindex import BizIndex, Reference, user_audience
from citewell_cli.launcher.stack import LocalStack
from citewell_contracts.control.sync import CREATE_SYNC_KEY
from citewell_contracts.knowledge import business
from citewell_contracts.wire import ById

CITIES = ["Hamburg", "Shanghai", "Lyon", "Osaka", "Porto", "Chengdu", "Leeds"]
PRODUCTS = ["oak desks", "desk lamps", "office chairs", "filing cabinets", "whiteboards", "monitor arms"]
ORDER_STATUSES = ["delayed", "shipped", "being packed", "awaiting payment", "delivered"]
# A new worker runs every parser once at startup, which must not overlap the measurements.
_WORKER_STARTUP_SECONDS = 25


def generate_references(count: int) -> list[Reference]:
    rng = random.Random(0)
    return [
        Reference(
            resource_type="order",
            resource_id=f"SO-{number}",
            version=1,
            resolver_key="orders",
            index_text=f"Order SO-{number:07} to {rng.choice(CITIES)}: {rng.randint(1, 40)} "
            f"{rng.choice(PRODUCTS)}, {rng.choice(ORDER_STATUSES)}.",
            audience=[user_audience("shop", f"customer-{number % 10_000}")],
        )
        for number in range(count)
    ]


class BenchmarkIndex:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.id = client.call(business.CREATE_INDEX, business.NewIndex(name="Benchmark")).id
        key = client.call(CREATE_SYNC_KEY, business.OfSource(id=self.id, source_system="shop"))
        self.sync_client = BizIndex(client.url, key.id, key.secret)

    def wait_for_vectors(self) -> None:
        while self.client.call(business.GET_INDEX, ById(id=self.id)).vectors_pending:
            # Poll slowly, because each request counts the references.
            time.sleep(1)

    def delete_index(self) -> None:
        self.client.call(business.DELETE_INDEX, ById(id=self.id))


def measure_embedding_rate(stack: LocalStack, texts: list[str]) -> float:
    """Return the texts per second of /v1/embeddings with three concurrent requests."""
    headers = {"authorization": f"Bearer {stack.api_key}"}
    with (
        httpx.Client(base_url=stack.url, headers=headers, timeout=600, trust_env=False) as http,
        ThreadPoolExecutor(3) as pool,
    ):

        def embed_batch(start: int) -> None:
            body = {
                "model": "local-embedding",
                "input": texts[start : start + 256],
                "encoding_format": "base64",
            }
            http.post("/v1/embeddings", json=body).raise_for_status()

        started = time.perf_counter()
        list(pool.map(embed_batch, range(0, len(texts), 256)))
        return len(texts) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--home", type=Path, required=True, help="home directory of the stack to start")
    parser.add_argument("--references", type=int, default=100_000)
    parser.add_argument("--rate-sample", type=int, default=10_000)
    arguments = parser.parse_args()
    orders = generate_references(arguments.references)
    sample_texts = [order.index_text for order in orders[: arguments.rate_sample]]
    with run_stack(arguments.home) as stack, Client(stack.url, stack.api_key) as client:
        time.sleep(_WORKER_STARTUP_SECONDS)
        with report_cpu_usage(stack, len(sample_texts), "text of the embedder alone"):
            rate_before = measure_embedding_rate(stack, sample_texts)
        index = BenchmarkIndex(client)
        with report_cpu_usage(stack, len(orders), "reference"):
            started = time.perf_counter()
            index.sync_client.full_sync(orders)
            print(f"first sync, keyword index complete: {time.perf_counter() - started:.1f} s")
            index.wait_for_vectors()
            embedding_seconds = time.perf_counter() - started
        rate_after = measure_embedding_rate(stack, sample_texts)
        print(f"embedder alone: {rate_before:.0f} texts/s before, {rate_after:.0f} after")
        rate = len(orders) / embedding_seconds
        rate_ratio = rate / max(rate_before, rate_after)
        print(
            f"first sync, with vectors: {embedding_seconds:.1f} s, {rate:.0f}/s, "
            f"{rate_ratio:.0%} of the embedder's rate"
        )
        started = time.perf_counter()
        report = index.sync_client.full_sync(generate_references(arguments.references))
        print(f"unchanged sync: {time.perf_counter() - started:.1f} s, {len(report.items)} references sent")
        index.delete_index()


if __name__ == "__main__":
    main()
