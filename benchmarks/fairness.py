"""Measures the latency of tenant B while tenant A overloads the stack or waits for a hung provider.

    python -m benchmarks.fairness [--seconds 6] [SCENARIO ...]

It exits with status 1 if B gets an error, or if one of its medians exceeds three times the idle median.
B is measured while idle before and after each scenario, so that other load on the machine affects both figures.
"""

import argparse
import asyncio
import itertools
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import aiohttp
import uvloop

from tests.gateway.support import run_model_command
from tests.support.api import (
    KB_PATH,
    create_base,
    generate_name,
    get_success_json,
    search_base,
    upload_file,
    wait_for_file,
)
from tests.support.identities import create_tenant
from tests.support.provider import ScriptedProvider
from tests.support.stacks import Stack
from tests.support.waiting import wait_until

MAX_RATIO = 3
QUESTION = "How do I restore a backup on a new machine?"
MANUAL_PAGES = [Path(__file__).parents[1] / "docs" / name for name in ("deployment.md", "search.md")]


def create_manual_base(client, **settings):
    code = create_base(client, **settings)
    for file in [upload_file(client, code, path.name, path.read_bytes()) for path in MANUAL_PAGES]:
        wait_for_file(client, code, file["id"])
    return code


def run_clients(url, token, path, body, client_count, stop_event, result_queue):
    """Send requests from `client_count` clients that never pause, and report the count of each status."""
    statuses = Counter()

    async def run_client(session):
        while True:
            async with session.post(url + path, json=body) as response:
                await response.read()
            statuses[response.status] += 1

    async def run_until_stopped():
        headers, connector = {"Authorization": f"Bearer {token}"}, aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(headers=headers, connector=connector) as session:
            tasks = [asyncio.create_task(run_client(session)) for _ in range(client_count)]
            result_queue.put("started")
            await asyncio.to_thread(stop_event.wait)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    uvloop.run(run_until_stopped())
    result_queue.put(dict(statuses))


@contextmanager
def generate_load(client, path, body, client_count):
    """Run the clients in another process, so that they do not delay the thread that measures B."""
    context = multiprocessing.get_context("spawn")
    stop_event, result_queue = context.Event(), context.Queue()
    arguments = (str(client.base_url), client.token, path, body, client_count, stop_event, result_queue)
    process = context.Process(target=run_clients, args=arguments, daemon=True)
    process.start()
    result_queue.get()
    start_time = time.monotonic()
    yield
    stop_event.set()
    print(f"  A's responses by status in {time.monotonic() - start_time:.0f} s: {result_queue.get()}")
    process.join()


@contextmanager
def hang_embedder(tenant, code, provider):
    hung_code = create_base(tenant, embeddingInstanceId=provider.register_instance(tenant, "EMBEDDING"))
    with provider.hold_requests():
        for number in range(8):
            upload_file(tenant, hung_code, f"{number}.txt", f"Line {number}.")
            time.sleep(0.3)  # Files that arrive together would share one job.
        wait_until(lambda: provider.held_count)
        yield


@contextmanager
def hang_chat_model(tenant, code, provider):
    body = {"bases": [code], "question": QUESTION, "chatInstanceId": provider.register_instance(tenant)}
    with provider.hold_requests(), generate_load(tenant, "/ai/rag/query", body, 270):
        wait_until(lambda: provider.held_count)
        yield


def flood_searches(tenant, code, provider):
    return generate_load(tenant, "/ai/knowledge/search", {"bases": [code], "query": QUESTION}, 200)


def flood_answers(tenant, code, provider):
    return generate_load(tenant, "/ai/rag/query", {"bases": [code], "question": QUESTION}, 200)


def flood_reranker(tenant, code, provider):
    documents = [paragraph for paragraph in MANUAL_PAGES[0].read_text().split("\n\n") if paragraph][:20]
    body = {"model": "local-reranker", "query": QUESTION, "documents": documents}
    return generate_load(tenant, "/v1/rerank", body, 200)


SCENARIOS = {
    "hung-embedder": hang_embedder,
    "hung-chat-model": hang_chat_model,
    "searches": flood_searches,
    "answers": flood_answers,
    "reranks": flood_reranker,
}


class Observer:
    """Tenant B, which sends one request at a time."""

    def __init__(self, client):
        self._client, self._code, self._import_code = client, create_manual_base(client), create_base(client)
        self.errors = []

    def _search_base(self):
        body = {"bases": [self._code], "query": QUESTION}
        result = get_success_json(self._client.post("/ai/knowledge/search", json=body))
        assert result["hits"] and not result["partial"], result["lanes"]

    def _read_identity(self):
        get_success_json(self._client.get("/api/me"))

    def _answer_question(self):
        get_success_json(
            self._client.post("/ai/rag/query", json={"bases": [self._code], "question": QUESTION})
        )

    def _import_file(self):
        file = upload_file(self._client, self._import_code, f"{generate_name()}.txt", generate_name("Line"))
        path = f"{KB_PATH}/{self._import_code}/files/{file['id']}"
        wait_until(lambda: get_success_json(self._client.get(path))["status"] == "READY", interval=0.03)

    def measure_latencies(self, seconds):
        """Return the latencies in milliseconds by action, of whole rounds that take at least `seconds`."""
        actions = [("search", self._search_base), ("/api/me", self._read_identity)] * 4
        actions += [("answer", self._answer_question), ("import", self._import_file)]
        latencies, end_time = defaultdict(list), time.monotonic() + seconds
        while time.monotonic() < end_time:
            for name, action in actions:
                start_time = time.perf_counter()
                try:
                    action()
                except AssertionError as error:
                    self.errors.append(f"{name}: {error}")
                latencies[name].append((time.perf_counter() - start_time) * 1000)
                time.sleep(0.02)
        return latencies


def report_ratios(idle_runs, loaded_run):
    """Print each action's medians, and return the highest ratio of loaded to idle."""
    ratios = []
    for name, latencies in loaded_run.items():
        idle_median = median(itertools.chain(*(run[name] for run in idle_runs)))
        ratios.append(median(latencies) / idle_median)
        print(
            f"  B {name}: idle {idle_median:.1f} ms, loaded {median(latencies):.1f} ms ({ratios[-1]:.1f}x), "
            f"slowest of {len(latencies)} {max(latencies):.0f} ms",
            flush=True,
        )
    return max(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--seconds", type=float, default=6, help="the measuring time of each scenario")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Stack(Path(directory) / "home", {"CITEWELL_IMPORT_NICENESS": "10"})) as stack,
        ScriptedProvider() as provider,
    ):
        stack.launch(workers=("knowledge",))
        stack.wait_for_model()
        admin = stack.create_client()
        for command in ("download", "start"):
            run_model_command(admin, "local-reranker", command)
        tenant, observer = create_tenant(admin), Observer(create_tenant(admin))
        code, ratios = create_manual_base(tenant), []
        observer.measure_latencies(1)
        idle_run = observer.measure_latencies(options.seconds / 3)
        for name in options.scenarios or SCENARIOS:
            print(name, flush=True)
            with SCENARIOS[name](tenant, code, provider):
                loaded_run = observer.measure_latencies(options.seconds)
            search_base(tenant, code, QUESTION)  # This waits behind the rest of A's backlog.
            previous_idle_run, idle_run = idle_run, observer.measure_latencies(options.seconds / 3)
            ratios.append(report_ratios([previous_idle_run, idle_run], loaded_run))
    print(
        f"B's errors: {len(observer.errors)}. Highest ratio: {max(ratios):.1f}x.",
        *observer.errors[:5],
        sep="\n",
    )
    sys.exit(bool(observer.errors) or max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    main()
