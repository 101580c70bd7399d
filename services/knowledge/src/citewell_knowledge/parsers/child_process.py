"""The parent's handle on one sandbox child: starts it, enforces its time and memory limits, and kills it."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path

import psutil
from pydantic import BaseModel

from citewell_knowledge.parsers import messages
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.limits import MB

_CHILD_MODULE = "citewell_knowledge.parsers.child_main"
_POLL_INTERVAL_SECONDS = 0.05
_OCR_PAGE_TIMEOUT_SECONDS = 120
# An allowlist, so that the child receives none of the service's keys and passwords.
_INHERITED_VARIABLES_PATTERN = re.compile(
    r"(?i)PATH|HOME|LANG|(?:LC_|LD_|DYLD_|PYTHON|SSL_|DOCLING_|OMP_|HF_(?!TOKEN)).*|.*_PROXY"
)


class ChildProcess:
    def __init__(self, module_name: str = _CHILD_MODULE) -> None:
        self._connection, child_connection = Pipe()
        self._connection_lock = threading.Lock()
        # The parent owns the child's temporary directory, because a killed child cannot delete it.
        self._temp_directory = tempfile.TemporaryDirectory(
            prefix="citewell-parser-", ignore_cleanup_errors=True
        )
        environment = {
            name: value for name, value in os.environ.items() if _INHERITED_VARIABLES_PATTERN.fullmatch(name)
        }
        with child_connection:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module_name, str(child_connection.fileno())],
                stdin=subprocess.PIPE,
                # Parser libraries print document text in their warnings.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[child_connection.fileno()],
                process_group=0,
                env={**environment, "TMPDIR": self._temp_directory.name, "ORT_DISABLE_TELEMETRY": "1"},
            )
        self._process_info = psutil.Process(self._process.pid)

    def send_request(self, request: BaseModel, timeout_seconds: float, max_memory_bytes: int) -> bytes:
        """Block until the child responds. Raise `ParseError` if it exceeds a limit or crashes."""
        deadline = time.monotonic() + timeout_seconds
        with self._connection_lock, suppress(EOFError, OSError):
            self._connection.send_bytes(request.model_dump_json().encode())
            while time.monotonic() < deadline:
                if self._connection.poll(_POLL_INTERVAL_SECONDS):
                    if (response := self._connection.recv_bytes()) != messages.PROGRESS:
                        return response
                    deadline = max(deadline, time.monotonic() + _OCR_PAGE_TIMEOUT_SECONDS)
                elif self.measure_memory(include_descendants=True) > max_memory_bytes:
                    raise ParseError(
                        "MEMORY_LIMIT",
                        f"Parsing exceeded the memory limit of {max_memory_bytes // MB} MB. Split the file.",
                    )
            raise ParseError(
                "TIME_LIMIT",
                f"Parsing exceeded the time limit of {timeout_seconds:g} seconds. Split the file.",
            )
        raise ParseError(
            "PARSER_CRASHED",
            "The parser process crashed. Retry, or save the file again and upload the new copy.",
        )

    def measure_memory(self, *, include_descendants: bool = False) -> int:
        """Return the resident set size in bytes, or 0 if the process has exited."""
        with suppress(psutil.Error, OSError):
            # Listing descendants scans all processes, so do it only while a conversion has temporary files.
            is_converting = include_descendants and any(Path(self._temp_directory.name).iterdir())
            descendants = self._process_info.children(recursive=True) if is_converting else []
            return sum(process.memory_info().rss for process in (self._process_info, *descendants))
        return 0

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill_process(self) -> None:
        """Kill the child and its descendants, and release its connection and temporary directory."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        # After a cancellation, a thread may still be reading from the connection.
        with self._connection_lock:
            self._connection.close()
        self._temp_directory.cleanup()
