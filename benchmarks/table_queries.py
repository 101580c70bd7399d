"""Measures table queries over a generated CSV file, in the child process that Knowledge uses.

Usage: python -m benchmarks.table_queries [--rows COUNT]
"""

import argparse
import asyncio
import random
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from citewell_contracts.knowledge.tables import QueryTimeLimit
from citewell_knowledge.files.artifacts import encode_artifact
from citewell_knowledge.tables.messages import TableRequest
from citewell_knowledge.tables.pool import TablePool
from tests.support.documents import parse_text

GROUP_SQL = "SELECT Region, sum(Amount), count(*) FROM orders GROUP BY Region"
REQUESTS = {
    "first query, with loading": {"action": "query", "sql": "SELECT count(*) FROM orders"},
    "group by": {"action": "query", "sql": GROUP_SQL},
    "filter and sort": {
        "action": "query",
        "sql": "FROM orders WHERE year(Day) = 2025 ORDER BY Amount DESC LIMIT 9",
    },
    "group by, as evidence": {"action": "trace", "sql": GROUP_SQL},
    "column values for a question": {"action": "profile", "question": "amount of KX-1187"},
    "runaway join": {"action": "query", "sql": "SELECT sum(hash(a.Code, b.Code)) FROM orders a, orders b"},
}


def generate_csv(row_count):
    rng = random.Random(1)
    rows = (
        f"KX-{number},{rng.choice(['North', 'South', 'West'])},${rng.randrange(100_000) / 100:.2f},"
        f"{rng.randint(2020, 2026)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02},"
        f"Customer {rng.randrange(50_000)},{rng.randint(1, 500)},{rng.choice(['TRUE', 'FALSE'])}"
        for number in range(row_count)
    )
    return "\n".join(["Code,Region,Amount,Day,Customer,Quantity,Paid", *rows])


def measure_child_cpu_seconds():
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


async def measure_requests(artifact_path):
    async def build_load_request():
        return TableRequest(
            action="load", cache_key="orders", artifact_path=artifact_path, file_name="orders.csv"
        )

    pool = TablePool(None)
    for name, fields in REQUESTS.items():
        request = TableRequest(cache_key="orders", max_rows=1000, timeout_seconds=10, **fields)
        started_at, cpu_seconds = time.perf_counter(), measure_child_cpu_seconds()
        with suppress(QueryTimeLimit):
            await pool.send_request("tenant", request, build_load_request)
        elapsed_seconds, cpu_seconds = (
            time.perf_counter() - started_at,
            measure_child_cpu_seconds() - cpu_seconds,
        )
        print(f"{name}: {elapsed_seconds:.3f} s, {cpu_seconds:.2f} s of CPU", flush=True)
    print(f"memory: {sum(child.memory_info().rss for child in psutil.Process().children()) >> 20} MiB")
    await pool.aclose()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    document = parse_text("orders.csv", generate_csv(parser.parse_args().rows))
    with tempfile.TemporaryDirectory() as directory:
        artifact_path = Path(directory) / "artifact"
        artifact_path.write_bytes(encode_artifact(document))
        asyncio.run(measure_requests(artifact_path))


if __name__ == "__main__":
    main()
