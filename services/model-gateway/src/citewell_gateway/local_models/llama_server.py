"""Runs llama.cpp's server for one GGUF model, on a loopback port that only the gateway has the key to."""

import asyncio
import os
import secrets
from collections import deque
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import aiohttp
import psutil

from citewell_gateway.local_models.subprocesses import SubprocessFailed

_LOOPBACK = "127.0.0.1"
_STARTUP_TIMEOUT_SECONDS = 600
_POLL_INTERVAL_SECONDS = 0.2
_ERROR_LINE_COUNT = 3
# Kills the server's process group at the end of standard input, which occurs however the gateway exits.
_WATCHDOG_SCRIPT = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) 2>/dev/null & exec "$@"'


class LlamaServer:
    def __init__(self, process: asyncio.subprocess.Process, api_key: str) -> None:
        self._process = process
        self.api_key = api_key
        # Set by `wait_until_ready`.
        self.base_url = ""
        # Its result is the end of the server's log, which can quote requests once the server is ready.
        self.exit_task = asyncio.create_task(self._wait_for_exit())

    @classmethod
    async def spawn_process(
        cls, program: Path, model_path: Path, context_tokens: int, thread_count: int
    ) -> "LlamaServer":
        api_key = secrets.token_urlsafe()
        options = {
            "--model": model_path,
            "--host": _LOOPBACK,
            "--port": 0,
            "--ctx-size": context_tokens,
            "--threads": thread_count,
            "--parallel": 1,
            # By default, the server keeps up to 8 GB of earlier prompts.
            "--cache-ram": 0,
        }
        arguments = [str(item) for option in options.items() for item in option]
        process = await asyncio.create_subprocess_exec(
            *("sh", "-c", _WATCHDOG_SCRIPT, "sh", str(program), *arguments),
            # The gateway's own variables contain secrets.
            env={"PATH": os.defpath, "HOME": str(model_path.parent), "LLAMA_API_KEY": api_key},
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=PIPE,
            start_new_session=True,
        )
        return cls(process, api_key)

    async def wait_until_ready(self) -> None:
        """Wait until the model has generated a token. Raise `SubprocessFailed` if it cannot."""
        request = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
        headers = {"authorization": f"Bearer {self.api_key}"}
        with suppress(TimeoutError):
            async with asyncio.timeout(_STARTUP_TIMEOUT_SECONDS), aiohttp.ClientSession() as session:
                while not (await asyncio.wait([self.exit_task], timeout=_POLL_INTERVAL_SECONDS))[0]:
                    if (port := self._find_port()) is None:
                        continue
                    self.base_url = f"http://{_LOOPBACK}:{port}/v1"
                    with suppress(aiohttp.ClientError):
                        url = f"{self.base_url}/chat/completions"
                        async with session.post(url, json=request, headers=headers) as response:
                            if response.ok:
                                return
                            if response.status != 503:  # The server returns 503 while it loads the model.
                                raise SubprocessFailed(f"the test request failed: {await response.text()}")
                raise SubprocessFailed(f"llama-server exited: {self.exit_task.result()}")
        raise SubprocessFailed(f"llama-server was not ready after {_STARTUP_TIMEOUT_SECONDS} s")

    async def stop_process(self) -> None:
        self._close_stdin()
        await asyncio.wait([self.exit_task])

    def _close_stdin(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()

    def _find_port(self) -> int | None:
        with suppress(psutil.NoSuchProcess):
            for connection in psutil.Process(self._process.pid).net_connections("tcp"):
                if connection.status == psutil.CONN_LISTEN and connection.laddr:
                    return connection.laddr.port
        return None

    async def _wait_for_exit(self) -> str:
        assert self._process.stderr is not None
        last_lines: deque[str] = deque(maxlen=_ERROR_LINE_COUNT)
        while output := await self._process.stderr.read(2**16):
            last_lines.extend(output.decode(errors="replace").strip().splitlines())
        self._close_stdin()
        await self._process.wait()
        return " ".join(last_lines)
