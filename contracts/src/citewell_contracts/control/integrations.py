"""Third-party integrations: MCP, Dify's external knowledge API, and the public keys that verify evidence."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from citewell_contracts.access import ANONYMOUS, ANY_CALLER, VIEWER
from citewell_contracts.knowledge.search import Query
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.runtime.tools import ToolBinding
from citewell_contracts.wire import Id, Nothing, Wire

Comparison = Literal[
    "contains", "not contains", "start with", "end with", "is", "is not", "in", "not in", "empty", "not empty",
    "=", "≠", ">", "<", "≥", "≤", "before", "after",
]  # fmt: skip


class _DifyModel(Wire):
    model_config = ConfigDict(alias_generator=None)


class DifyCondition(_DifyModel):
    name: str | list[str]
    comparison_operator: Comparison
    value: str | int | float | list[str] | None = None


class DifyConditions(_DifyModel):
    logical_operator: Literal["and", "or"] | None = "and"
    conditions: list[DifyCondition] | None = Field(default=None, max_length=100)


class DifySetting(_DifyModel):
    top_k: int | None = Field(default=None, ge=1, le=100)
    score_threshold: float | None = Field(
        default=None, ge=0, le=1, description="0 uses the knowledge base's setting."
    )


class DifyRetrieval(_DifyModel):
    """Dify sends no body at all when it only tests the connection, or one with empty strings."""

    knowledge_id: Id | None = Field(default=None, description="The code of a base.")
    query: Query | None = None
    retrieval_setting: DifySetting = Field(default_factory=DifySetting)
    metadata_condition: DifyConditions | None = None

    @field_validator("knowledge_id", "query", mode="before")
    @classmethod
    def _replace_empty_string(cls, value: object) -> object:
        return None if value == "" else value


class DifyRecord(_DifyModel):
    content: str
    score: float
    title: str
    metadata: dict[str, Any]


class DifyRecords(_DifyModel):
    records: list[DifyRecord]


class PublicKey(Wire):
    kid: str
    x: str
    kty: str = "OKP"
    crv: str = "Ed25519"
    alg: str = "EdDSA"
    use: str = "sig"


class KeySet(Wire):
    keys: list[PublicKey]


_OWNING_SERVICE = ServiceName.CONTROL

MCP = Operation(
    _OWNING_SERVICE,
    "POST",
    "/mcp",
    ToolBinding,
    Nothing,
    ANY_CALLER,
    "Model Context Protocol, over streamable HTTP",
    sends="custom",
    returns="bytes",
    body_schema={"application/json": {"type": "object", "description": "One JSON-RPC message."}},
)
DIFY_RETRIEVAL = Operation(
    _OWNING_SERVICE,
    "POST",
    "/dify/retrieval",
    DifyRetrieval,
    DifyRecords,
    VIEWER,
    "Dify's external knowledge API",
)
GET_EVIDENCE_KEYS = Operation(
    _OWNING_SERVICE,
    "GET",
    "/.well-known/jwks.json",
    Nothing,
    KeySet,
    ANONYMOUS,
    "Read the public keys that verify evidence",
)
