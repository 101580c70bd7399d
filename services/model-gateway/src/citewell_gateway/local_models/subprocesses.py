"""Runs the preparation steps of local models in child processes, which can be cancelled."""

import asyncio
import sys
from pathlib import Path


class SubprocessFailed(Exception):
    """A child process exited with an error. The message is the last line of its standard error."""


async def run_python_module(module_name: str, *arguments: str | Path) -> None:
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", module_name, *arguments, stderr=asyncio.subprocess.PIPE
    )
    try:
        _, stderr = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        last_line = stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SubprocessFailed(last_line or f"exit status {process.returncode}")
