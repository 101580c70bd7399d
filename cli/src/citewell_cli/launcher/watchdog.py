"""Terminates the child processes of a supervisor that was killed before it could stop them.

Each supervisor runs this module as a subprocess. It waits for the end of its standard input, which occurs
however the supervisor exits.
"""

import contextlib
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

import psutil

# Maps each child's name to its process identity and its `stop_signal`.
CHILDREN_FILE = "children.json"


def get_process_identity(pid: int) -> dict[str, Any]:
    """Return `pid` with its start time, which makes it unique although process ids are reused."""
    # The time since boot is not affected by changes of the system clock.
    return {"pid": pid, "started": psutil.Process(pid).create_time() - psutil.boot_time()}


def find_process(identity: dict[str, Any]) -> psutil.Process | None:
    """Return the process with `identity` (see `get_process_identity`), if it is still running."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(identity["pid"])
        is_same_process = abs(get_process_identity(process.pid)["started"] - identity["started"]) < 0.005
        if is_same_process and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def read_children(directory: Path) -> dict[str, dict[str, Any]]:
    try:
        children: dict[str, dict[str, Any]] = json.loads((directory / CHILDREN_FILE).read_text())
    except FileNotFoundError:
        return {}
    return children


def send_group_signal(pid: int, signal_number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal_number)


def terminate_children(directory: Path) -> None:
    """Stop the children that are recorded in `directory`, and kill those that do not exit in time."""
    running_children = [
        (process, child) for child in read_children(directory).values() if (process := find_process(child))
    ]
    for process, child in running_children:
        send_group_signal(process.pid, child["stop_signal"])
        send_group_signal(process.pid, signal.SIGCONT)
    psutil.wait_procs([process for process, _ in running_children], timeout=5)
    for process, _ in running_children:
        send_group_signal(process.pid, signal.SIGKILL)
    (directory / CHILDREN_FILE).unlink(missing_ok=True)


if __name__ == "__main__":
    sys.stdin.read()
    terminate_children(Path(sys.argv[1]))
