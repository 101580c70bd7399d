"""Kills a deployment's processes in a seeded order while a workload runs."""

import itertools
import random
import signal
import time
from collections import Counter

import psycopg
import redis

from citewell_cli.launcher import env_files
from citewell_cli.launcher.keys import SERVICES
from tests.support.waiting import wait_until

TARGETS = [
    *SERVICES,
    *(f"{service}-worker" for service in SERVICES),
    "postgres",
    "valkey",
    "valkey flush",
    "s3",
]


def _inject_fault(deployment, target, rng):
    if target == "valkey flush":
        wait_until(deployment.supervisor.children["valkey"].readiness_probe)
        with redis.Redis.from_url(deployment.valkey.build_redis_url()) as valkey:
            valkey.flushall()
        return
    supervisor = deployment.s3.supervisor if target == "s3" else deployment.supervisor
    name = target if target in supervisor.children else f"{target}.{rng.randrange(deployment.replicas)}"
    child = supervisor.children[name]
    # Kill only a process that is ready. The supervisor restarts it, as an orchestrator would.
    wait_until(lambda: child.is_running and child.readiness_probe(), timeout=300)
    child.send_signal_to_group(signal.SIGKILL)


def inject_faults(deployment, seed, rounds, pause):
    """Inject one fault per target per round, `pause` seconds apart on average. Return counts by target."""
    rng, fault_counts = random.Random(seed), Counter()
    targets = [*TARGETS, "milvus"] if deployment.milvus else TARGETS
    for target in itertools.chain.from_iterable(rng.sample(targets, len(targets)) for _ in range(rounds)):
        time.sleep(rng.uniform(0, 2 * pause))
        _inject_fault(deployment, target, rng)
        fault_counts[target] += 1
    time.sleep(pause)
    for child in [*deployment.supervisor.children.values(), *deployment.s3.supervisor.children.values()]:
        wait_until(lambda child=child: child.is_running and child.readiness_probe(), timeout=300)
    return fault_counts


def wait_until_idle(deployment):
    """Wait until only periodic jobs (id = kind) and unattempted jobs with a future `run_at` remain."""
    query = "SELECT kind, last_error FROM job WHERE id <> kind AND (attempts > 0 OR run_at < now())"
    for service in SERVICES:
        url = env_files.read_variables(deployment.secrets, service)["CITEWELL_DATABASE_URL"]
        with psycopg.connect(url, autocommit=True) as connection:

            def assert_no_pending_jobs():
                assert not connection.execute(query).fetchall()
                return True

            wait_until(assert_no_pending_jobs, timeout=300, interval=0.5)
