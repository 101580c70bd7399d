"""The `sitecustomize` module of a released version: logs package imports, and can block workers.

releases.py copies this file into a directory on PYTHONPATH, so every Python process of the release runs it.
"""

import json
import signal
import sys
from importlib.machinery import PathFinder
from pathlib import Path

DIRECTORY = Path(__file__).parent


class ImportLogger:
    """A meta path finder that appends the origin of each top-level Citewell package to imports.jsonl."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if path is not None or not name.startswith("citewell"):
            return None
        spec = PathFinder.find_spec(name)
        record = {"command": " ".join(sys.orig_argv[1:]), "origin": spec and spec.origin}
        with (DIRECTORY / "imports.jsonl").open("a") as log:
            log.write(json.dumps(record) + "\n")
        return spec


sys.meta_path.insert(0, ImportLogger)
# The supervisor restarts a stopped worker. Blocking its replacement keeps new jobs in the queue.
if sys.orig_argv[-1] == "work" and (DIRECTORY / "block-workers").exists():
    signal.pause()
