"""Starts and stops a home directory's stack, in this process or in a detached one."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from citewell_cli.errors import CommandError
from citewell_cli.launcher import instance
from citewell_cli.launcher.stack import LocalStack

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# macOS allows only 256 by default, and a service has a descriptor for each request in flight.
_MIN_OPEN_FILES = 4096


def _ignore_stop_signals() -> None:
    for stop_signal in _STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)


def _handle_stop_signal(*_: object) -> None:
    # A second Ctrl-C must not interrupt the shutdown.
    _ignore_stop_signals()
    raise KeyboardInterrupt


@contextlib.contextmanager
def run_in_foreground(home: Path, host: str, port: int, lock_fd: int) -> Iterator[LocalStack]:
    """Run the stack until the block exits. SIGINT, SIGTERM and SIGHUP raise KeyboardInterrupt."""
    for stop_signal in _STOP_SIGNALS:
        # Under nohup, SIGHUP stays ignored.
        if stop_signal != signal.SIGHUP or signal.getsignal(stop_signal) != signal.SIG_IGN:
            signal.signal(stop_signal, _handle_stop_signal)
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (max(soft_limit, min(_MIN_OPEN_FILES, hard_limit)), hard_limit)
    )
    instance.register_supervisor(home, port=port)
    stack = LocalStack(home, host=host, port=port, lock_fds=[lock_fd])
    try:
        stack.start_stores()
        stack.create_databases()
        stack.start_services()
        stack.start_workers()
        stack.start_revocations_recorder()
        yield stack
    finally:
        _ignore_stop_signals()
        stack.close()


@contextlib.contextmanager
def run_in_background(home: Path, host: str, port: int, lock_fd: int) -> Iterator[None]:
    """Start the stack in a detached process, which keeps running unless the block fails."""
    (home / "logs").mkdir(mode=0o700, exist_ok=True)
    log_path = home / "logs" / "supervisor.log"
    with log_path.open("ab") as log_file:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, json.dumps([str(home), host, port, lock_fd])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log_file,
            pass_fds=[lock_fd],
            start_new_session=True,
        )
    try:
        assert process.stdout is not None
        status_line = process.stdout.readline()
        if not status_line:
            raise CommandError(f"The supervisor exited during start-up. See {log_path}.")
        if error_message := json.loads(status_line):
            raise CommandError(error_message)
        yield
    except BrokenPipeError:
        # Only the reader of this command's output has exited, as `head` does.
        raise
    except BaseException:
        process.terminate()
        process.wait()
        raise


def _run_detached_supervisor(home: str, host: str, port: int, lock_fd: int) -> None:
    """Run the stack, and report the start to the parent as one JSON line: null, or an error message."""
    try:
        with (
            contextlib.suppress(BrokenPipeError, KeyboardInterrupt),
            run_in_foreground(Path(home), host, port, lock_fd),
        ):
            os.write(sys.stdout.fileno(), b"null\n")
            threading.Event().wait()
    except (CommandError, OSError) as error:
        print(json.dumps(str(error)), flush=True)


if __name__ == "__main__":
    _run_detached_supervisor(*json.loads(sys.argv[1]))
