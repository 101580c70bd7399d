"""A home directory's state file, and the lock that allows only one stack to use the directory."""

import fcntl
import json
import os
import time
from pathlib import Path
from typing import IO, Any

import psutil

from citewell_cli import paths
from citewell_cli.errors import CommandError
from citewell_cli.launcher import watchdog

# Its keys are `pid` and `started` (the supervisor's identity), `port`, `sampled` and `restoring`.
_STATE_FILE = "instance.json"
_LOCK_TIMEOUT_SECONDS = 30


def read_state(home: Path) -> dict[str, Any]:
    """Return the content of the state file, or an empty dict for a new home directory."""
    path = home / _STATE_FILE
    return dict(json.loads(path.read_text())) if path.exists() else {}


def update_state(home: Path, **changes: Any) -> None:
    paths.write_private_file(home / _STATE_FILE, json.dumps(read_state(home) | changes))


def find_supervisor(home: Path) -> psutil.Process | None:
    """Return the supervisor process of `home`, if it is running."""
    state = read_state(home)
    return watchdog.find_process(state) if "pid" in state else None


def register_supervisor(home: Path, **changes: Any) -> None:
    """Record this process as the supervisor of `home`, together with other `changes` to the state."""
    update_state(home, **watchdog.get_process_identity(os.getpid()), **changes)


def lock_home(home: Path) -> IO[str]:
    """Lock `home` exclusively. The lock is held while any process keeps the returned file open."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock_file = (home / "lock").open("w")
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while True:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # If no supervisor is running, the lock is held by a watchdog that is about to exit.
            if (supervisor := find_supervisor(home)) or time.monotonic() > deadline:
                lock_file.close()
                pid_suffix = f" (process {supervisor.pid})" if supervisor else ""
                raise CommandError(
                    f"Citewell is already running in {home}{pid_suffix}. "
                    "Stop it with `citewell down`, or set CITEWELL_HOME to another directory."
                ) from None
            time.sleep(0.2)
        else:
            return lock_file
