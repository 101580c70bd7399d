"""Model instances: callable configurations with stable ids."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints
from pydantic_core import to_json

from citewell_contracts.access import PLATFORM_USER, Ownership, Placement
from citewell_contracts.gateway.accounts import MODEL_MANAGER
from citewell_contracts.gateway.inference import InstanceDescription, ModelType
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import ById, Id, Input, Name, Nothing, Page, PageRequest, Wire

ModelName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Price = Annotated[float, Field(ge=0, le=10**6)]
TokenCount = Annotated[int, Field(ge=16, le=10**8)]


_RESERVED_BODY_FIELDS = {"model", "messages", "system", "tools", "stream", "stream_options"}
_MAX_EXTRA_BODY_BYTES = 10_000


def _validate_extra_body(extra_body: dict[str, Any]) -> dict[str, Any]:
    if reserved_fields := sorted(extra_body.keys() & _RESERVED_BODY_FIELDS):
        raise ValueError(f"the gateway sets `{reserved_fields[0]}` itself, so omit it")
    if len(to_json(extra_body)) > _MAX_EXTRA_BODY_BYTES:
        raise ValueError(f"it must have at most {_MAX_EXTRA_BODY_BYTES} bytes as JSON")
    return extra_body


class InstanceSettings(Input):
    dimensions: int | None = Field(
        default=None, ge=1, le=16000, description="If set, sent to the provider as the vector size."
    )
    query_prefix: str = Field(default="", max_length=500)
    passage_prefix: str = Field(default="", max_length=500)
    batch_size: int | None = Field(
        default=None, ge=1, le=2048, description="Defaults to the provider's preset."
    )
    max_input_tokens: TokenCount | None = Field(
        default=None, description="The token limit of one text to embed."
    )
    max_batch_tokens: TokenCount = 100_000
    max_output_tokens: TokenCount | None = None
    context_tokens: TokenCount | None = Field(
        default=None, description="A chat model's context window. Defaults to `probe.contextTokens`."
    )
    scores_are_logits: bool = Field(default=False, description="For a reranker that scores outside 0 to 1.")
    max_concurrency: int = Field(
        default=32, ge=1, le=1000, description="Concurrent requests per gateway replica."
    )
    max_retries: int = Field(default=4, ge=0, le=10)
    timeout_seconds: float = Field(default=120, gt=0, le=590, description="The socket read timeout.")
    input_price: Price | None = Field(default=None, description="Per million tokens.")
    output_price: Price | None = None
    extra_body: Annotated[dict[str, Any], AfterValidator(_validate_extra_body)] = Field(
        default_factory=dict,
        description="Fields in the provider's own format for each chat request, unless the caller sets them.",
    )


class NewInstance(Placement, InstanceSettings):
    name: Name
    account_id: Id
    type: ModelType | None = Field(default=None, description="Required, like `model`, without a template.")
    model: ModelName | None = None
    template_id: Id | None = Field(
        default=None, description="A template whose values are copied for omitted fields."
    )
    enabled: bool = True


class SaveInstance(ById, InstanceSettings):
    """The revision that was read, with all fields or only the changed ones."""

    model_config = ConfigDict(extra="ignore")

    revision: Id
    name: Name | None = None
    account_id: Id | None = None
    type: ModelType | None = None
    model: ModelName | None = None
    enabled: bool | None = None


class MoveInstance(ById, Placement):
    revision: Id


class Probe(Wire):
    state: Literal["NOT_RUN", "PASSED", "FAILED"] = "NOT_RUN"
    detail: str | None = None
    at: datetime | None = None
    context_tokens: int | None = Field(
        default=None, description="The context window that the server reported."
    )


class InstanceView(InstanceDescription, InstanceSettings):
    model_config = ConfigDict(extra="ignore")

    provider: str
    model: str
    account_id: str | None = None
    template_id: str | None = None
    vector_size: int | None = Field(description="Set by the first response, for an embedding instance.")
    ownership: Ownership | None = Field(
        default=None, description="None for a local model, which all tenants share."
    )
    probe: Probe
    revision: str
    created_at: datetime | None = None


class ListInstances(PageRequest):
    type: ModelType | None = None


_OWNING_SERVICE = ServiceName.GATEWAY
_COLLECTION_PATH = "/api/models/instances"
_ITEM_PATH = f"{_COLLECTION_PATH}/{{id}}"

CREATE_INSTANCE = Operation(
    _OWNING_SERVICE,
    "POST",
    _COLLECTION_PATH,
    NewInstance,
    InstanceView,
    MODEL_MANAGER,
    "Add an instance",
    "model.create",
    201,
)
LIST_INSTANCES = Operation(
    _OWNING_SERVICE,
    "GET",
    _COLLECTION_PATH,
    ListInstances,
    Page[InstanceView],
    PLATFORM_USER,
    "List instances",
)
GET_INSTANCE = Operation(
    _OWNING_SERVICE, "GET", _ITEM_PATH, ById, InstanceView, PLATFORM_USER, "Read an instance"
)
SAVE_INSTANCE = Operation(
    _OWNING_SERVICE,
    "PUT",
    _ITEM_PATH,
    SaveInstance,
    InstanceView,
    MODEL_MANAGER,
    "Save an instance",
    "model.save",
)
MOVE_INSTANCE = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_ITEM_PATH}/move",
    MoveInstance,
    InstanceView,
    MODEL_MANAGER,
    "Change scope",
    "model.move",
)
DELETE_INSTANCE = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _ITEM_PATH,
    ById,
    Nothing,
    MODEL_MANAGER,
    "Delete an instance",
    "model.delete",
    204,
)
PROBE_INSTANCE = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_ITEM_PATH}/probe",
    ById,
    Probe,
    MODEL_MANAGER,
    "Test an instance with a small request",
    "model.probe",
    timeout=60,
)
