"""Runs the `citewell` command of a released commit, extracted from the git history."""

import compileall
import contextlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.commands import CliRunner

REPOSITORY_ROOT = Path(__file__).parents[2]
RELEASED_COMMITS = (
    "c68ba8bc3578b787f27c53b1c4b5bfa9a3ca2e88",  # 0.1.0
    "499d2a21e967b155d05631f5f32c091ad28588c4",
)
SOURCE_DIRECTORIES = ("contracts", "services", "sdk", "cli")
STACK_ENVIRONMENT = {"CITEWELL_IMPORT_NICENESS": "0", "CITEWELL_PROBE_PARSERS": "false"}


def extract_source(commit, output_directory, repository=REPOSITORY_ROOT):
    command = ["git", "-C", repository, "archive", commit, *SOURCE_DIRECTORIES]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"Cannot read the released commit {commit} from the git history of {repository}. The upgrade tests"
            f" require a full clone; in a shallow one, run `git fetch --unshallow`.\n{archive.stderr.decode()}",
            pytrace=False,
        )
    subprocess.run(["tar", "-x", "-C", output_directory], input=archive.stdout, check=True)


@contextlib.contextmanager
def run_stack(cli):
    """Run `citewell up` for the duration of the block, and yield the administrator's HTTP client."""
    try:
        # A bound socket that does not listen reserves the port, and SO_REUSEADDR lets the server bind it too.
        with socket.socket() as reservation:
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reservation.bind(("127.0.0.1", 0))
            cli("up", "--detach", "--no-sample", "--port", reservation.getsockname()[1])
        with cli.create_client() as admin:
            yield admin
    finally:
        cli("down")


class Release:
    """The source of `commit` and a home for it, both in `directory`. It uses the installed dependencies."""

    def __init__(self, commit, directory):
        self.source_directory = directory / "source"
        self.source_directory.mkdir()
        extract_source(commit, self.source_directory)
        shutil.copy(
            Path(__file__).with_name("release_sitecustomize.py"), self.source_directory / "sitecustomize.py"
        )
        import_paths = [*self.source_directory.glob("*/src"), *self.source_directory.glob("services/*/src")]
        for path in import_paths:
            compileall.compile_dir(path, quiet=1)
        # PYTHONPATH precedes the editable installation, and all child processes inherit it.
        python_path = os.pathsep.join(map(str, [self.source_directory, *import_paths]))
        self.cli = CliRunner(directory / "home", PYTHONPATH=python_path, **STACK_ENVIRONMENT)

    def stop_workers(self):
        """Stop the workers gracefully and block their replacements, so that later jobs stay queued."""
        process_ids = self.cli("status", "--json").json()["processes"]
        workers = [psutil.Process(pid) for name, pid in process_ids.items() if name.endswith("-worker")]
        (self.source_directory / "block-workers").touch()
        for worker in workers:
            worker.terminate()
        _, running_workers = psutil.wait_procs(workers, timeout=120)
        assert not running_workers

    def read_import_log(self):
        """Return a `{command, origin}` record for each import of a Citewell package by a process."""
        lines = (self.source_directory / "imports.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]
