"""Repeatedly kills every process of a two-replica deployment under mixed load.

python -m benchmarks.faults [--rounds N] [--pause SECONDS] [--seed N] [--rotate] [--milvus]

Each round kills a replica of each service and worker, PostgreSQL, Valkey and the S3 server, and flushes Valkey.
"""

import argparse
import tempfile
import time
from pathlib import Path

from tests.support.deployment import Deployment
from tests.support.faults import inject_faults, wait_until_idle
from tests.support.workload import Workload


def rotate_keys(deployment: Deployment) -> None:
    for _ in range(3):
        print(deployment.command("keys", "rotate").out, end="")
        for replica in range(deployment.replicas):
            deployment.replace_replica(replica)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--pause", type=float, default=3, help="mean seconds between injected faults")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rotate", action="store_true", help="rotate the keys under load instead of killing")
    parser.add_argument("--milvus", action="store_true", help="search with Milvus Lite, and kill it too")
    arguments = parser.parse_args()
    data_directory, started = Path(tempfile.mkdtemp(prefix="citewell-faults-")), time.monotonic()
    print(f"Data and logs: {data_directory}", flush=True)
    with (
        Deployment.run_in_background(data_directory, uses_milvus=arguments.milvus) as deployment,
        deployment.create_client() as admin,
    ):
        with Workload(admin, arguments.seed, writers=3, readers=3).run_in_background() as workload:
            if arguments.rotate:
                rotate_keys(deployment)
            else:
                fault_counts = inject_faults(deployment, arguments.seed, arguments.rounds, arguments.pause)
                flush_count = fault_counts.pop("valkey flush")
                print(f"{fault_counts.total()} kills and {flush_count} flushes: {dict(fault_counts)}")
        print(f"Responses: {dict(workload.counts)}", flush=True)
        workload.verify_writes()
        assert not arguments.rotate or set(workload.counts) == {"acknowledged"}, (
            "requests failed during key rotation"
        )
        wait_until_idle(deployment)
        print(deployment.command("doctor").out, end="")
    print(f"Verified {len(workload.files)} files and {len(workload.memories)} memories; no violation.")
    print(f"{time.monotonic() - started:.0f} s in total")


if __name__ == "__main__":
    main()
