"""Measures a directory connector: its first run, a run without changes, and the worker's memory.

    python benchmarks/connector_sync.py --home DIR [--files 2000 20000]

Each file has one generated sentence, so the first run is as short as it can be for its number of files.
"""

import argparse
import json
import os
import random
import secrets
import time
from pathlib import Path

import psutil
import psycopg
from file_lifecycle import generate_sentence
from search_support.stack import run_stack

from citewell import Client
from citewell_cli.launcher.stack import LocalStack
from citewell_contracts.knowledge import connectors as api

FILES_PER_DIRECTORY = 50


def write_files(directory: Path, file_count: int) -> None:
    rng = random.Random(file_count)
    for number in range(file_count):
        path = directory / str(number // FILES_PER_DIRECTORY) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(generate_sentence(rng))


def count_revisions(stack: LocalStack) -> int:
    with psycopg.connect(stack.database_urls["knowledge"]) as connection:
        return connection.execute("SELECT count(*) FROM file_revision").fetchone()[0]


def measure_run(stack: LocalStack, client: Client, request: api.StartRun, label: str) -> float:
    worker = psutil.Process(stack.supervisor.children["knowledge-worker"].process.pid)
    revision_count, cpu_seconds, peak_bytes = count_revisions(stack), sum(worker.cpu_times()[:2]), 0
    run = client.call(api.START_RUN, request)
    while run.state is api.RunState.RUNNING:
        peak_bytes = max(peak_bytes, worker.memory_info().rss)
        time.sleep(0.25)
        run = client.call(api.GET_RUN, api.InRun(kb_code=request.kb_code, id=request.id, run_id=run.id))
    assert run.state is api.RunState.SUCCEEDED and not run.counts.failed, run
    seconds = (run.finished_at - run.created_at).total_seconds()
    print(
        f"  {label}: {seconds:.1f} s, {count_revisions(stack) - revision_count:,} new revisions, "
        f"worker CPU {sum(worker.cpu_times()[:2]) - cpu_seconds:.1f} s, worker RSS {peak_bytes / 2**20:.0f} MiB",
        flush=True,
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--files", type=int, nargs="+", default=[2000, 20_000])
    arguments = parser.parse_args()
    source_directory = arguments.home.resolve() / "sources"
    os.environ["CITEWELL_CONNECTOR_DIRECTORIES"] = json.dumps([str(source_directory)])
    with run_stack(arguments.home) as stack, Client(stack.url, stack.api_key) as client:
        for file_count in arguments.files:
            code = f"sync-{secrets.token_hex(3)}"
            write_files(source_directory / code, file_count)
            client.ensure_base(code)
            fields = {"name": code, "type": "directory", "config": {"path": str(source_directory / code)}}
            connector = client.call(
                api.CREATE_CONNECTOR, api.NewConnector(kb_code=code, interval_seconds=None, **fields)
            )
            request = api.StartRun(kb_code=code, id=connector.id)
            print(f"{file_count:,} files")
            first_seconds = measure_run(stack, client, request, "first run")
            unchanged_seconds = measure_run(stack, client, request, "without changes")
            print(f"  ratio: {unchanged_seconds / first_seconds:.1%}")


if __name__ == "__main__":
    main()
