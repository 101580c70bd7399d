"""Runs parsers in child processes with time and memory limits, so that a bad file affects no other file."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from citewell_knowledge.parsers import messages
from citewell_knowledge.parsers.child_process import ChildProcess
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import OcrRequired, ParseError
from citewell_knowledge.parsers.limits import MB
from citewell_knowledge.parsers.messages import SandboxRequest
from citewell_knowledge.parsers.options import ParseOptions

ResultT = TypeVar("ResultT")

# After this time a batch releases its child, so that other callers can acquire it.
_TIME_SLICE_SECONDS = 0.25


class ParserPool:
    """Up to `size` child processes, started on demand, reused, and killed after `idle_timeout_seconds`."""

    def __init__(
        self,
        size: int = 2,
        *,
        timeout_seconds: float = 600,
        max_memory_mb: int = 3072,
        idle_timeout_seconds: float = 30,
    ) -> None:
        self._semaphore = asyncio.Semaphore(size)
        self._timeout_seconds = timeout_seconds
        self._max_memory_bytes = max_memory_mb * MB
        self._idle_timeout_seconds = idle_timeout_seconds
        self._idle_timers: dict[ChildProcess, asyncio.TimerHandle] = {}

    async def parse_files(
        self, files: Sequence[tuple[Path, str, ParseOptions]]
    ) -> list[Document | ParseError | OcrRequired]:
        """Parse each (path, file name, options), and return a document or an exception for each, in order."""
        results: list[Document | ParseError | OcrRequired] = []

        # Most files are small, so one thread call handles as many as fit in a time slice.
        def parse_remaining_files(child: ChildProcess) -> None:
            slice_deadline = time.monotonic() + _TIME_SLICE_SECONDS
            for path, file_name, options in files[len(results) :]:
                request = SandboxRequest(action="parse", path=path, file_name=file_name, options=options)
                response = child.send_request(request, self._timeout_seconds, self._max_memory_bytes)
                try:
                    results.append(Document.from_bytes(_unwrap_response(response)))
                except (ParseError, OcrRequired) as error:
                    results.append(error)
                if time.monotonic() > slice_deadline:
                    return

        while len(results) < len(files):
            try:
                await self._run_with_child(parse_remaining_files)
            except ParseError as fatal_error:
                results.append(fatal_error)
        return results

    async def render_page(
        self,
        path: Path,
        page_number: int,
        passage: str = "",
        *,
        password: str | None = None,
        width: int = 1200,
    ) -> bytes:
        """Render a PDF page (1-based) as a PNG with `passage` highlighted. Raise `ParseError` on failure."""
        options = ParseOptions(password=password)
        return await self._send_request(
            SandboxRequest(
                action="render",
                path=path,
                options=options,
                page_number=page_number,
                passage=passage,
                width=width,
            )
        )

    async def probe_parsers(self) -> dict[str, str | None]:
        """Map the name of each parser to its load error, or to None if it loads."""
        response = await self._send_request(SandboxRequest(action="probe"), reuse_child=False)
        errors: dict[str, str | None] = json.loads(response)
        return errors

    def close(self) -> None:
        """Kill the idle children. The pool remains usable."""
        for child in list(self._idle_timers):
            self._kill_idle_child(child)

    async def _send_request(self, request: SandboxRequest, *, reuse_child: bool = True) -> bytes:
        response = await self._run_with_child(
            lambda child: child.send_request(request, self._timeout_seconds, self._max_memory_bytes),
            reuse_child,
        )
        return _unwrap_response(response)

    async def _run_with_child(
        self, callback: Callable[[ChildProcess], ResultT], reuse_child: bool = True
    ) -> ResultT:
        async with self._semaphore:
            child = self._acquire_child()
            try:
                result = await asyncio.to_thread(callback, child)
            except BaseException:
                child.kill_process()
                raise
            # Memory that is retained from one file must not count against the limit of the next.
            if reuse_child and child.measure_memory() < self._max_memory_bytes / 2:
                loop = asyncio.get_running_loop()
                self._idle_timers[child] = loop.call_later(
                    self._idle_timeout_seconds, self._kill_idle_child, child
                )
            else:
                child.kill_process()
        return result

    def _acquire_child(self) -> ChildProcess:
        while self._idle_timers:
            child, timer = self._idle_timers.popitem()
            timer.cancel()
            if child.is_alive():
                return child
            child.kill_process()
        return ChildProcess()

    def _kill_idle_child(self, child: ChildProcess) -> None:
        self._idle_timers.pop(child).cancel()
        child.kill_process()


def _unwrap_response(response: bytes) -> bytes:
    """Return the body of a successful response, or raise the exception that the child reported."""
    tag, body = response[:1], response[1:]
    if tag == messages.OCR_REQUIRED:
        raise OcrRequired
    if tag == messages.FAILED:
        raise ParseError(*json.loads(body))
    return body
