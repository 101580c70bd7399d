"""Delays a new replica's readiness until its local models have started, failed or timed out."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from citewell_common.context import AppContext
from citewell_gateway.local_models.lifecycle import LocalModel

# After these timeouts the replica serves without the model, which providers and keyword search do not need.
LOAD_TIMEOUT_SECONDS = 60
DOWNLOAD_TIMEOUT_SECONDS = 240


async def _wait_until_idle(models: Sequence[LocalModel], timeout: float) -> None:
    """Wait until none of `models` is downloading or starting, for at most `timeout` seconds."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            for model in models:
                while model.state.busy:
                    await asyncio.sleep(0.05)


class ModelStartup:
    def __init__(self, app: AppContext) -> None:
        self._app = app
        self._wait_task: asyncio.Task[None] | None = None

    async def start_models(self, models: Sequence[LocalModel]) -> None:
        """Start `models`, and wait for those that are already downloaded. Downloads continue in the background.

        The port stays closed during the wait, because Docker Compose's DNS ignores readiness.
        """
        for model in models:
            model.schedule_download_and_start()
        downloaded_models = [model for model in models if model.directory.is_complete()]
        await _wait_until_idle(downloaded_models, LOAD_TIMEOUT_SECONDS)
        self._wait_task = self._app.spawn_task(_wait_until_idle(models, DOWNLOAD_TIMEOUT_SECONDS))

    @property
    def is_finished(self) -> bool:
        """Whether startup has ended. It stays true, so a later download or retry does not affect readiness."""
        return self._wait_task is not None and self._wait_task.done()
