"""Starts child processes, restarts those that exit, and stops them."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from citewell_cli import paths
from citewell_cli.errors import CommandError
from citewell_cli.launcher import watchdog
from citewell_contracts.backoff import compute_backoff

START_TIMEOUT_SECONDS = 300
STOP_TIMEOUT_SECONDS = 20
MAX_LOG_BYTES = 20_000_000
_RESTART_BACKOFF_SECONDS = 0.5
_MAX_RESTART_DELAY_SECONDS = 10.0
# A child that exits sooner than this after its start is in a crash loop.
_STABLE_UPTIME_SECONDS = 2 * _MAX_RESTART_DELAY_SECONDS


def compute_restart_delay(crash_count: int) -> float:
    """Return the minimum seconds between two starts after `crash_count` crashes: 0, 0.5, 1.5, 3.5 and so on."""
    offset = _RESTART_BACKOFF_SECONDS
    return compute_backoff(crash_count, offset, _MAX_RESTART_DELAY_SECONDS + offset) - offset


@dataclass
class ChildProcess:
    name: str
    command: Sequence[str | Path]
    working_directory: Path
    environment: dict[str, str]
    readiness_probe: Callable[[], bool] = lambda: True
    stop_signal: signal.Signals = signal.SIGTERM
    # The arguments of `subprocess.Popen` that select the user and groups.
    user_options: Mapping[str, Any] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    should_restart: bool = field(default=False, init=False)
    started_at: float = field(default=0.0, init=False)
    # Consecutive exits within `_STABLE_UPTIME_SECONDS` of a start.
    crash_count: int = field(default=0, init=False)

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def send_signal_to_group(self, signal_number: int) -> None:
        if self.process is not None:
            watchdog.send_group_signal(self.process.pid, signal_number)


class Supervisor:
    """Manages the processes of one directory. Each child has its own process group and log file."""

    def __init__(self, directory: Path, lock_fds: Sequence[int] = ()) -> None:
        """Start the watchdog. It inherits `lock_fds`, so those locks are held until all children have exited."""
        self.children: dict[str, ChildProcess] = {}
        self._directory = directory
        self._identities: dict[str, dict[str, Any]] = {}
        self._lock = threading.RLock()
        self._closed = threading.Event()
        (directory / "logs").mkdir(mode=0o700, exist_ok=True)
        watchdog.terminate_children(directory)
        self._watchdog_process = subprocess.Popen(
            [sys.executable, "-P", "-m", watchdog.__name__, directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=lock_fds,
            start_new_session=True,
        )
        threading.Thread(target=self._watch_children, daemon=True).start()

    def get_log_path(self, name: str) -> Path:
        return self._directory / "logs" / f"{name}.log"

    def add_children(self, *children: ChildProcess) -> None:
        """Register `children`, start them concurrently, and wait until all are ready."""
        with self._lock:
            self.children |= {child.name: child for child in children}
        self.start_children(*(child.name for child in children))

    def start_children(self, *names: str) -> None:
        """Start the registered children `names` unless they are running, and wait until all are ready."""
        children = [self.children[name] for name in names]
        with self._lock:
            for child in children:
                if not child.is_running:
                    self._spawn_child(child)
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while children := [child for child in children if not self._poll_startup(child, deadline)]:
            time.sleep(0.1)

    def stop_children(self, *names: str, grace_seconds: float = STOP_TIMEOUT_SECONDS) -> None:
        """Send each child its stop signal, and kill it after the grace period. It is not restarted."""
        children = [self.children[name] for name in names]
        with self._lock:
            for child in children:
                child.should_restart = False
                if grace_seconds and child.process is not None:
                    child.process.send_signal(child.stop_signal)
                    child.send_signal_to_group(signal.SIGCONT)
        deadline = time.monotonic() + grace_seconds
        for child in children:
            if child.process is not None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.process.wait(max(0, deadline - time.monotonic()))
                self._kill_child(child)

    def close(self) -> None:
        self._closed.set()
        self.stop_children(*self.children)
        self._watchdog_process.communicate()

    def _poll_startup(self, child: ChildProcess, deadline: float) -> bool:
        """Return whether `child` is ready. Raise `CommandError` if it has exited or `deadline` has passed."""
        if child.readiness_probe():
            child.should_restart = True
            return True
        if child.is_running and time.monotonic() < deadline:
            return False
        log_path = self.get_log_path(child.name)
        failure = (
            f"was not ready within {START_TIMEOUT_SECONDS} s"
            if child.is_running
            else "exited during start-up"
        )
        log_tail = "\n".join(log_path.read_text(errors="replace").splitlines()[-25:])
        raise CommandError(f"{child.name} {failure}. The last lines of {log_path}:\n{log_tail}")

    def _kill_child(self, child: ChildProcess) -> None:
        """Kill `child` and all other processes in its process group."""
        child.send_signal_to_group(signal.SIGKILL)
        if child.process is not None:
            child.process.wait()
        child.process = None

    def _spawn_child(self, child: ChildProcess) -> None:
        self._kill_child(child)
        with self.get_log_path(child.name).open("ab") as log_file:
            child.process = subprocess.Popen(
                child.command,
                cwd=child.working_directory,
                env=child.environment,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                # Not a new session: Linux divides CPU time evenly between sessions, regardless of niceness.
                process_group=0,
                **child.user_options,
            )
        child.started_at = time.monotonic()
        self._identities[child.name] = {
            **watchdog.get_process_identity(child.process.pid),
            "stop_signal": child.stop_signal,
        }
        paths.write_private_file(self._directory / watchdog.CHILDREN_FILE, json.dumps(self._identities))

    def _watch_children(self) -> None:
        while not self._closed.wait(0.25):
            with self._lock:
                for child in self.children.values():
                    # A full disk must not terminate this thread. The next iteration retries.
                    with contextlib.suppress(OSError):
                        self._restart_if_exited(child)
                        self._rotate_log(child)

    def _restart_if_exited(self, child: ChildProcess) -> None:
        if not child.should_restart or child.is_running:
            return
        seconds_since_start = time.monotonic() - child.started_at
        if seconds_since_start >= compute_restart_delay(child.crash_count):
            child.crash_count = child.crash_count + 1 if seconds_since_start < _STABLE_UPTIME_SECONDS else 0
            self._spawn_child(child)

    def _rotate_log(self, child: ChildProcess) -> None:
        log_path = self.get_log_path(child.name)
        if log_path.stat().st_size > MAX_LOG_BYTES:
            log_path.with_suffix(".log.1").write_bytes(log_path.read_bytes())
            os.truncate(log_path, 0)
