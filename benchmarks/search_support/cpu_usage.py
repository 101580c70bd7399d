"""Reports the CPU time that each process uses during a block of code."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from citewell_cli.launcher.stack import LocalStack
from search_support.stack import get_cpu_seconds


@contextmanager
def report_cpu_usage(stack: LocalStack, unit_count: int, unit: str) -> Iterator[None]:
    stack_before, client_before, system_before = (
        get_cpu_seconds(stack),
        time.process_time(),
        psutil.cpu_times(),
    )
    yield
    seconds = {**(get_cpu_seconds(stack) - stack_before), "client": time.process_time() - client_before}
    system_after = psutil.cpu_times()
    seconds["idle"] = system_after.idle - system_before.idle
    seconds["other processes"] = sum(system_after) - sum(system_before) - sum(seconds.values())
    milliseconds_per_unit = {name: cpu_seconds * 1000 / unit_count for name, cpu_seconds in seconds.items()}
    summary = ", ".join(f"{name} {ms:.2f}" for name, ms in milliseconds_per_unit.items() if ms >= 0.005)
    print(f"  CPU ms per {unit}: {summary}", flush=True)
