"""Models that run inside the gateway. They belong to the whole installation."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from citewell_contracts.access import PLATFORM_USER, AccessRule, Right
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, Problem
from citewell_contracts.wire import ById, Input, Name, Nothing, Page, Wire

LOCAL_PREFIX = "local-"
_MIN_CHAT_TOKENS, _MAX_EMBEDDER_TOKENS = 1024, 8192

_PATH_SEGMENT_REGEX = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
RelativePath = Annotated[
    str, StringConstraints(pattern=rf"^{_PATH_SEGMENT_REGEX}(/{_PATH_SEGMENT_REGEX})*$", max_length=200)
]


class LocalRuntimeMissing(Problem):
    code = "LOCAL_RUNTIME_MISSING"
    status = 424


class LocalModelNotDownloaded(Conflict):
    code = "LOCAL_MODEL_NOT_DOWNLOADED"


class LocalModelState(StrEnum):
    NOT_DOWNLOADED = "NOT_DOWNLOADED"
    DOWNLOADING = "DOWNLOADING"
    DOWNLOADED = "DOWNLOADED"
    PREPARING = "PREPARING"
    STARTING = "STARTING"
    READY = "READY"
    FAILED = "FAILED"

    @property
    def busy(self) -> bool:
        return self in (self.DOWNLOADING, self.PREPARING, self.STARTING)


class ManifestFile(Input):
    path: RelativePath
    size: int = Field(gt=0, le=2**40)
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")


class ProbeCase(Input):
    text: str = Field(max_length=2000)
    query: str | None = Field(default=None, max_length=2000, description="For a reranker.")
    expected: list[float] = Field(min_length=1, description="A vector's leading values, or the score.")


class Manifest(Input):
    id: str = Field(pattern=rf"^{LOCAL_PREFIX}[a-z0-9][a-z0-9.-]*$", max_length=64)
    name: Name
    type: Literal["EMBEDDING", "RERANK", "CHAT"] = "EMBEDDING"
    repository: RelativePath
    revision: RelativePath = "main"
    license: str = Field(default="", max_length=200)
    files: list[ManifestFile] = Field(min_length=1, max_length=20)
    dimensions: int | None = Field(default=None, ge=1, le=16000)
    max_tokens: int = Field(default=512, ge=16, le=2**20, description="For a chat model, its context window.")
    pooling: Literal["cls", "mean"] = "mean"
    query_prefix: str = Field(default="", max_length=500)
    passage_prefix: str = Field(default="", max_length=500)
    probe: list[ProbeCase] = Field(default_factory=list, max_length=10)

    def _find_path_by_suffix(self, suffix: str) -> str | None:
        return next((file.path for file in self.files if file.path.endswith(suffix)), None)

    @property
    def graph_path(self) -> str | None:
        return self._find_path_by_suffix(".onnx")

    @property
    def gguf_path(self) -> str:
        return self._find_path_by_suffix(".gguf") or ""

    @property
    def tokenizer_path(self) -> str:
        return self._find_path_by_suffix("tokenizer.json") or ""


class NewManifest(Manifest):
    @model_validator(mode="after")
    def _validate_model_files(self) -> Self:
        if self.type == "CHAT":
            if not self.gguf_path or self.max_tokens < _MIN_CHAT_TOKENS:
                raise ValueError(
                    f"a chat model needs a .gguf file, and maxTokens of at least {_MIN_CHAT_TOKENS}"
                )
        elif self.max_tokens > _MAX_EMBEDDER_TOKENS:
            raise ValueError(f"an embedder's maxTokens must be at most {_MAX_EMBEDDER_TOKENS}")
        elif not (self.type == "EMBEDDING" and self.dimensions and self.graph_path and self.tokenizer_path):
            raise ValueError("a manifest describes an embedder: dimensions, an .onnx file and tokenizer.json")
        return self


class LocalFailure(Wire):
    code: str
    detail: str


class LocalModelView(Wire):
    id: str = Field(description="Also the id of its instance.")
    name: str
    type: str
    repository: str
    license: str
    dimensions: int | None
    max_tokens: int
    built_in: bool
    state: LocalModelState
    error: LocalFailure | None
    downloaded_bytes: int
    total_bytes: int
    start_at_boot: bool


class SetStartAtBoot(ById):
    start_at_boot: bool


_OWNING_SERVICE = ServiceName.GATEWAY
_OPERATOR_ACCESS = AccessRule(right=Right.INSTALLATION_MANAGE)
_COLLECTION_PATH = "/api/models/local"
_ITEM_PATH = f"{_COLLECTION_PATH}/{{id}}"


def _create_command_operation(verb: str, summary: str, status: int = 200) -> Operation[ById, LocalModelView]:
    path, audit = f"{_ITEM_PATH}/{verb}", f"local_model.{verb}"
    return Operation(
        _OWNING_SERVICE, "POST", path, ById, LocalModelView, _OPERATOR_ACCESS, summary, audit, status
    )


LIST_LOCAL_MODELS = Operation(
    _OWNING_SERVICE,
    "GET",
    _COLLECTION_PATH,
    Nothing,
    Page[LocalModelView],
    PLATFORM_USER,
    "List local models",
)
GET_LOCAL_MODEL = Operation(
    _OWNING_SERVICE, "GET", _ITEM_PATH, ById, LocalModelView, PLATFORM_USER, "Read a local model"
)
ADD_LOCAL_MODEL = Operation(
    _OWNING_SERVICE,
    "POST",
    _COLLECTION_PATH,
    NewManifest,
    LocalModelView,
    _OPERATOR_ACCESS,
    "Add by manifest",
    "local_model.add",
    201,
)
SET_START_AT_BOOT = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _ITEM_PATH,
    SetStartAtBoot,
    LocalModelView,
    _OPERATOR_ACCESS,
    "Set start at boot",
    "local_model.boot",
)
REMOVE_LOCAL_MODEL = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _ITEM_PATH,
    ById,
    Nothing,
    _OPERATOR_ACCESS,
    "Delete a model's files",
    "local_model.remove",
    204,
)
DOWNLOAD_LOCAL_MODEL = _create_command_operation("download", "Download or resume, without loading", 202)
CANCEL_LOCAL_DOWNLOAD = _create_command_operation("cancel", "Cancel a download, keeping the partial files")
START_LOCAL_MODEL = _create_command_operation("start", "Load and probe a downloaded model", 202)
STOP_LOCAL_MODEL = _create_command_operation("stop", "Unload a model and free its memory")
