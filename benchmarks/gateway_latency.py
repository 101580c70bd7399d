"""Measures the overhead of a chat request through Citewell, compared with a direct one and the LiteLLM proxy.

    python -m benchmarks.gateway_latency [--litellm PATH/TO/litellm]

It starts a stack and a mock provider on loopback that responds immediately. Citewell checks the API key in
PostgreSQL, signs an internal request and records usage. LiteLLM runs with a master key and no database.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import aiohttp
import psutil
from aiohttp import web

from citewell_cli.launcher.ports import allocate_port
from citewell_cli.launcher.stack import probe_http
from tests.support.api import get_success_json
from tests.support.provider import OpenAIFormat, Reply, stream_reply
from tests.support.stacks import Stack
from tests.support.waiting import wait_until

REPLY = Reply("Employees receive twenty days of paid leave in each calendar year.")
MESSAGES = [{"role": "user", "content": "How many days of annual leave do employees get? " * 10}]


class Route(NamedTuple):
    base_url: str
    api_key: str
    model: str
    # The processes whose CPU time is measured, including their children.
    process_ids: list[int]


class Measurement(NamedTuple):
    p50_ms: float
    p95_ms: float
    stream_p50_ms: float
    requests_per_second: float
    requests_per_cpu_second: float


def serve_provider(port):
    async def handle_chat(request):
        if (await request.json()).get("stream"):
            return await stream_reply(request, OpenAIFormat, REPLY)
        return web.json_response(OpenAIFormat.build_completion(REPLY))

    app = web.Application()
    app.router.add_post("/v1/chat/completions", handle_chat)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)


def start_citewell(exit_stack, directory, provider_url):
    stack = exit_stack.enter_context(closing(Stack(directory / "home", {"CITEWELL_DEFAULT_MODEL": "off"})))
    stack.launch(services=("control", "gateway"), workers=())
    with stack.create_client() as admin:
        account = {"name": "Bench", "provider": "openai-compatible", "baseUrl": provider_url, "apiKey": "key"}
        account_id = get_success_json(admin.post("/api/models/accounts", json=account))["id"]
        instance = {"name": "Bench", "accountId": account_id, "type": "CHAT", "model": "bench"}
        instance_id = get_success_json(admin.post("/api/models/instances", json=instance))["id"]
    process_ids = [stack.get_pid(name) for name in stack.supervisor.children]
    return Route(f"{stack.url}/v1", stack.api_key, instance_id, process_ids)


def start_litellm(exit_stack, directory, provider_url, executable):
    port, api_key = allocate_port(), f"sk-{os.urandom(16).hex()}"
    upstream = {"model": "openai/bench", "api_base": provider_url, "api_key": "key"}
    config = {
        "model_list": [{"model_name": "bench", "litellm_params": upstream}],
        "general_settings": {"master_key": api_key},
    }
    config_path = directory / "litellm.yaml"
    config_path.write_text(json.dumps(config))
    command = [executable, "--config", config_path, "--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR"}
    proxy = exit_stack.enter_context(subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL))
    exit_stack.callback(proxy.terminate)
    wait_until(lambda: probe_http("127.0.0.1", port, "/health/liveliness"), timeout=300)
    return Route(f"http://127.0.0.1:{port}/v1", api_key, "bench", [proxy.pid])


def get_cpu_seconds(process_ids):
    parents = [psutil.Process(process_id) for process_id in process_ids]
    processes = [process for parent in parents for process in (parent, *parent.children(recursive=True))]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


async def measure_route(route, request_count, concurrency):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {route.api_key}"}) as session:

        async def send_sequentially(count, **fields):
            """Send `count` requests, and return their latencies in milliseconds."""
            latencies = []
            for _ in range(count):
                start_time = time.perf_counter()
                body = {"model": route.model, "messages": MESSAGES} | fields
                async with session.post(f"{route.base_url}/chat/completions", json=body) as response:
                    text = await response.text()
                latencies.append((time.perf_counter() - start_time) * 1000)
                assert response.status == 200 and "calendar" in text, text
            return latencies

        async def send_concurrently(count_per_client):
            await asyncio.gather(*(send_sequentially(count_per_client) for _ in range(concurrency)))

        # Warm up the connection pools.
        await send_concurrently(3)
        await send_sequentially(5, stream=True)

        latencies = await send_sequentially(request_count)
        stream_latencies = await send_sequentially(request_count // 4, stream=True)

        count_per_client = max(request_count * 2 // concurrency, 1)
        start_cpu_seconds, start_time = get_cpu_seconds(route.process_ids), time.perf_counter()
        await send_concurrently(count_per_client)
        elapsed_seconds = time.perf_counter() - start_time
        cpu_seconds = get_cpu_seconds(route.process_ids) - start_cpu_seconds
    total_count = count_per_client * concurrency
    return Measurement(
        p50_ms=median(latencies),
        p95_ms=quantiles(latencies, n=20)[-1],
        stream_p50_ms=median(stream_latencies),
        requests_per_second=total_count / elapsed_seconds,
        requests_per_cpu_second=total_count / max(cpu_seconds, 1e-3),
    )


def print_results(results):
    print("| Route | p50 ms | p95 ms | added ms | added ms, streamed | calls/s | calls per CPU second |")
    print("|---|---|---|---|---|---|---|")
    baseline = results["direct"]
    for name, result in results.items():
        print(
            f"| {name} | {result.p50_ms:.2f} | {result.p95_ms:.2f} | {result.p50_ms - baseline.p50_ms:.2f} "
            f"| {result.stream_p50_ms - baseline.stream_p50_ms:.2f} "
            f"| {result.requests_per_second:.0f} | {result.requests_per_cpu_second:.0f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument(
        "--litellm", help="the litellm executable; install 'litellm[proxy]' in another environment"
    )
    options = parser.parse_args()
    with ExitStack() as exit_stack:
        directory, port = Path(exit_stack.enter_context(tempfile.TemporaryDirectory())), allocate_port()
        provider = multiprocessing.Process(target=serve_provider, args=(port,), daemon=True)
        provider.start()
        provider_url = f"http://127.0.0.1:{port}/v1"
        routes = {
            "direct": Route(provider_url, "key", "bench", [provider.pid]),
            "Citewell": start_citewell(exit_stack, directory, provider_url),
        }
        if options.litellm:
            routes["LiteLLM"] = start_litellm(exit_stack, directory, provider_url, options.litellm)
        results = {
            name: asyncio.run(measure_route(route, options.calls, options.concurrency))
            for name, route in routes.items()
        }
    print_results(results)


if __name__ == "__main__":
    main()
