"""Starts a Citewell stack, and provides the import, search and timing steps that benchmarks share."""

import asyncio
import base64
import contextlib
import itertools
import os
import platform
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import aiohttp
import httpx
import numpy as np
import psutil
import uvloop
from numpy.typing import NDArray

from citewell import Client
from citewell.transfers import upload_batch
from citewell_cli.evaluation.scoring import compute_percentile
from citewell_cli.launcher.stack import LocalStack
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE
from citewell_contracts.knowledge.bases import InBase
from citewell_contracts.knowledge.files import COUNT_FILES, FileCounts
from citewell_contracts.knowledge.search import SEARCH
from citewell_contracts.knowledge.uploads import UploadOptions

_FILES_PER_REQUEST = 64


@contextlib.contextmanager
def run_stack(home: Path) -> Iterator[LocalStack]:
    """Start all services in `home`, which must not be in use. Imported data persists between runs."""
    print(f"{platform.platform()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    with contextlib.closing(LocalStack(home.resolve())) as stack:
        stack.start_stores()
        stack.create_databases()
        stack.start_services()
        stack.start_workers()
        for _ in range(600):
            with contextlib.suppress(httpx.HTTPStatusError):
                embed_texts(stack, ["ready?"])
                break
            time.sleep(1)
        yield stack


def embed_texts(stack: LocalStack, texts: Sequence[str]) -> NDArray[np.float32]:
    vectors = []
    with httpx.Client(
        headers={"Authorization": f"Bearer {stack.api_key}"}, timeout=600, trust_env=False
    ) as http:
        for start in range(0, len(texts), 256):
            body = {
                "model": DEFAULT_EMBEDDING_INSTANCE,
                "input": texts[start : start + 256],
                "encoding_format": "base64",
            }
            items = http.post(f"{stack.url}/v1/embeddings", json=body).raise_for_status().json()["data"]
            vectors += [np.frombuffer(base64.b64decode(item["embedding"]), "<f4") for item in items]
    return np.array(vectors)


def get_file_counts(client: Client, code: str) -> FileCounts:
    return client.call(COUNT_FILES, InBase(kb_code=code))


def import_files(client: Client, code: str, files: Sequence[tuple[str, bytes]]) -> str:
    """Import `files` unless all are ready, wait for indexing, and return a summary with the import rate."""
    client.ensure_base(code)
    initial_counts, started = get_file_counts(client, code), time.perf_counter()
    if initial_counts.ready == len(files):
        return f"{initial_counts.segments} passages, imported earlier"
    for start in range(0, len(files), _FILES_PER_REQUEST):
        client.run_plan(
            upload_batch(client.planner, code, files[start : start + _FILES_PER_REQUEST], UploadOptions())
        )
    while (counts := get_file_counts(client, code)).pending:
        time.sleep(0.5)
    seconds = time.perf_counter() - started
    if counts.ready != len(files):
        raise SystemExit(f"Only {counts.ready} of {len(files)} files became ready in {code}.")
    if initial_counts.files:
        return f"{counts.segments} passages, import resumed"
    rate = counts.segments / seconds
    return f"{counts.segments} passages from {len(files)} files in {seconds:.1f} s: {rate:.0f} passages/s"


def time_searches(
    stack: LocalStack,
    base_codes: Sequence[str],
    queries: Sequence[str],
    client_count: int = 1,
    **options: Any,
) -> tuple[list[float], float]:
    """Return the latencies in milliseconds, and searches per second. aiohttp minimizes client CPU time."""

    async def run_clients() -> list[float]:
        pending_queries = iter(queries)

        async def run_client() -> list[float]:
            latencies = []
            for query in pending_queries:
                started = time.perf_counter()
                async with session.post(
                    SEARCH.path, json={"bases": base_codes, "query": query, **options}
                ) as response:
                    result = await response.json(content_type=None)
                if response.status != 200 or result["partial"]:
                    raise SystemExit(
                        f"A search failed or was partial: {result.get('detail') or result['lanes']}"
                    )
                latencies.append((time.perf_counter() - started) * 1000)
            return latencies

        async with aiohttp.ClientSession(
            stack.url, headers={"Authorization": f"Bearer {stack.api_key}"}
        ) as session:
            return list(itertools.chain(*await asyncio.gather(*(run_client() for _ in range(client_count)))))

    run_started = time.perf_counter()
    return uvloop.run(run_clients()), len(queries) / (time.perf_counter() - run_started)


def get_cpu_seconds(stack: LocalStack) -> Counter[str]:
    """Return the cumulative CPU seconds of each stack process, including its child processes."""
    cpu_seconds: Counter[str] = Counter()
    for name, child in stack.supervisor.children.items():
        parent = psutil.Process(child.process.pid)
        for process in (parent, *parent.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                cpu_seconds[name] += sum(process.cpu_times()[:4])
    return cpu_seconds


def format_percentiles(milliseconds: Sequence[float]) -> str:
    return f"p50 {compute_percentile(milliseconds, 0.5):.1f} ms, p95 {compute_percentile(milliseconds, 0.95):.1f} ms"
