"""The state machine of one local model in this process: download, start and stop."""

import asyncio
import ctypes
import hashlib
import logging
import platform
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from citewell_contracts.gateway.inference import LocalModelNotReady
from citewell_contracts.gateway.local import (
    LocalFailure,
    LocalModelNotDownloaded,
    LocalModelState,
    LocalRuntimeMissing,
    Manifest,
)
from citewell_gateway.local_models.cache import ModelDirectory
from citewell_gateway.local_models.download import download_files
from citewell_gateway.local_models.settings import LocalModelSettings

if TYPE_CHECKING:
    from citewell_gateway.onnx.model import LoadedModel

log = logging.getLogger(__name__)

_RUNTIME_PACKAGES = ("onnxruntime", "onnx", "tokenizers")
# The manifest fields that are hashed into the vector space id, which is stored with the vectors.
_VECTOR_SPACE_FIELDS = {"files", "dimensions", "pooling", "query_prefix", "passage_prefix"}
_DOWNLOAD_RETRY_DELAYS_SECONDS = (60, 300, 900, 3600, 3600, 3600)
_STARTUP_WAIT_SECONDS = 60
_STARTUP_STATES = (LocalModelState.PREPARING, LocalModelState.STARTING)


def _release_free_memory() -> None:
    """Return freed heap memory to the system. glibc retains it, and loading a tokenizer frees over 100 MB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _require_runtime() -> None:
    if missing_packages := [name for name in _RUNTIME_PACKAGES if find_spec(name) is None]:
        raise LocalRuntimeMissing(
            f"Local models require {', '.join(missing_packages)}. Install it in the gateway's Python environment."
        )


class LocalModel:
    """A local model. The `schedule_*` methods start a background task, unless the model is busy or loaded.

    It runs on ONNX Runtime. Another runtime overrides `is_loaded`, `_load_model` and `_unload_model`.
    """

    def __init__(self, manifest: Manifest, settings: LocalModelSettings) -> None:
        self.id, self.manifest = manifest.id, manifest
        self.directory = ModelDirectory(settings.model_dir, manifest)
        digest = hashlib.sha256(manifest.model_dump_json(include=_VECTOR_SPACE_FIELDS).encode()).hexdigest()
        self.vector_space = f"{manifest.id}:{digest[:12]}"
        self.error: LocalFailure | None = None
        self._settings = settings
        self._loaded_model: LoadedModel | None = None
        # DOWNLOADING, PREPARING or STARTING while `_task` is in that step, and otherwise None.
        self._task_state: LocalModelState | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def is_loaded(self) -> bool:
        return self._loaded_model is not None

    @property
    def state(self) -> LocalModelState:
        if self._task_state:
            return self._task_state
        if self.is_loaded:
            return LocalModelState.READY
        if self.error:
            return LocalModelState.FAILED
        return LocalModelState.DOWNLOADED if self.directory.is_complete() else LocalModelState.NOT_DOWNLOADED

    async def get_loaded_model(self, *, wait_for_startup: bool) -> "LoadedModel":
        """Return the loaded model, or raise `LocalModelNotReady`.

        If `wait_for_startup` is true, wait while the state is PREPARING or STARTING, but not for a download.
        """
        if wait_for_startup and self._task and self._task_state in _STARTUP_STATES:
            await asyncio.wait([self._task], timeout=_STARTUP_WAIT_SECONDS)
        if self._loaded_model is None:
            raise self.build_not_ready_error()
        return self._loaded_model

    def build_not_ready_error(self) -> LocalModelNotReady:
        state = self.state
        remedy = "Try again shortly." if state.busy else f"Run `citewell models start {self.id}`."
        return LocalModelNotReady(f"The local model {self.id} is not running ({state}). {remedy}")

    def schedule_download(self) -> None:
        self._spawn_task(LocalModelState.DOWNLOADING, self._download_files)

    def schedule_start(self) -> None:
        _require_runtime()
        if not self.directory.is_complete():
            raise LocalModelNotDownloaded(f"Download {self.id} before starting it.")
        self._spawn_task(LocalModelState.STARTING, self._start_model)

    def schedule_download_and_start(self) -> None:
        """Download any missing files, then start. A failed download is retried, in case the network is down."""

        async def download_and_start() -> None:
            retry_delays = iter(_DOWNLOAD_RETRY_DELAYS_SECONDS)
            while not await self._download_files():
                if (retry_delay := next(retry_delays, None)) is None:
                    return
                await asyncio.sleep(retry_delay)
            await self._start_model()

        initial_state = (
            LocalModelState.STARTING if self.directory.is_complete() else LocalModelState.DOWNLOADING
        )
        self._spawn_task(initial_state, download_and_start)

    async def cancel_download(self) -> None:
        if self._task_state is LocalModelState.DOWNLOADING:
            await self.stop_model()

    async def stop_model(self) -> None:
        """Cancel the background task, unload the model and clear its error."""
        if task := self._task:
            task.cancel()
            await asyncio.wait([task])
        self._task_state, self.error = None, None
        await self._unload_model()

    async def _unload_model(self) -> None:
        loaded_model, self._loaded_model = self._loaded_model, None
        if loaded_model:
            await asyncio.to_thread(loaded_model.stop_workers)
            del loaded_model
            await asyncio.to_thread(_release_free_memory)

    def _spawn_task(self, initial_state: LocalModelState, operation: Callable[[], Awaitable[object]]) -> None:
        if self._task_state or self.is_loaded:
            return
        if self._task:
            self._task.cancel()  # It may be sleeping before a download retry.

        async def run_operation() -> None:
            await operation()
            self._task_state = None

        self._task_state, self.error = initial_state, None
        self._task = asyncio.create_task(run_operation())

    async def _download_files(self) -> bool:
        """Download the files and return whether that succeeded."""
        self._task_state, self.error = self._task_state or LocalModelState.DOWNLOADING, None
        try:
            await download_files(self.directory, self._settings.download_sources)
        except Exception as error:
            remedy = "Check the network, or set CITEWELL_MODEL_SOURCES to a mirror or a directory."
            self._record_failure("DOWNLOAD_FAILED", f"{error} {remedy}")
        return self.error is None

    async def _start_model(self) -> None:
        try:
            _require_runtime()
            if invalid_files := await self.directory.list_invalid_files():
                raise LocalModelNotDownloaded(
                    f"{invalid_files[0].path} is corrupt. Download the model again."
                )
            await self._load_model()
        except Exception as error:
            self._record_failure("START_FAILED", f"{self.id} did not start: {error}")

    async def _load_model(self) -> None:
        if not self.directory.graph_path.exists():
            self._task_state = LocalModelState.PREPARING
            await self.directory.build_graph()
        self._task_state = LocalModelState.STARTING
        self._loaded_model = await self._load_and_probe()

    async def _load_and_probe(self) -> "LoadedModel":
        def load_model() -> "LoadedModel":
            from citewell_gateway.onnx.model import LoadedModel

            model = LoadedModel(
                self.manifest, self.directory.path, self.directory.graph_path, self._settings.model_threads
            )
            _release_free_memory()
            return model

        model = await asyncio.to_thread(load_model)
        model.start_workers(self._settings.import_niceness)
        try:
            await model.run_probe()
        except BaseException:
            model.stop_workers()
            raise
        return model

    def _record_failure(self, code: str, detail: str) -> None:
        log.warning("local model %s: %s", self.id, detail)
        self._task_state, self.error = None, LocalFailure(code=code, detail=detail)
