"""A local chat model, which llama.cpp serves from a child process."""

from citewell_common import conda
from citewell_contracts.gateway.instances import InstanceSettings
from citewell_contracts.gateway.local import LocalModelState
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.llama_server import LlamaServer
from citewell_gateway.local_models.subprocesses import run_python_module
from citewell_gateway.providers.connection import Connection, RemoteModel

# The server has one slot, and on a CPU it can take minutes to read a prompt before its first token.
_INSTANCE_SETTINGS = {"max_concurrency": 1, "max_retries": 0, "timeout_seconds": 590}


class LocalChatModel(LocalModel):
    _server: LlamaServer | None = None

    @property
    def is_loaded(self) -> bool:
        return self._server is not None

    def to_remote_model(self) -> RemoteModel:
        """Return the running server as an OpenAI-compatible model, or raise `LocalModelNotReady`."""
        if self._server is None:
            raise self.build_not_ready_error()
        connection = Connection(
            self.id, "openai-compatible", self._server.base_url, None, self._server.api_key
        )
        settings = InstanceSettings.model_validate(_INSTANCE_SETTINGS)
        return RemoteModel(self.id, self.id, settings, None, connection)

    async def _load_model(self) -> None:
        prefix = self._settings.model_dir / "llama.cpp"
        if not conda.is_installed(prefix):
            self._task_state = LocalModelState.PREPARING
            await run_python_module(conda.__name__, prefix, "llama.cpp")
        self._task_state = LocalModelState.STARTING
        server = await LlamaServer.spawn_process(
            prefix / "bin" / "llama-server",
            self.directory.path / self.manifest.gguf_path,
            self.manifest.max_tokens,
            self._settings.model_threads,
        )
        try:
            await server.wait_until_ready()
        except BaseException:
            await server.stop_process()
            raise
        self._server = server
        server.exit_task.add_done_callback(lambda _: self._handle_exit(server))

    async def _unload_model(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.stop_process()

    def _handle_exit(self, server: LlamaServer) -> None:
        if self._server is server:
            self._server = None
            self._record_failure(
                "SERVER_EXITED",
                f"The llama-server of {self.id} exited. Check the free memory, and start it again.",
            )
