"""Selects the search backend."""

from typing import Literal, Self

from pydantic import Field, model_validator

from citewell_common.context import AppContext
from citewell_knowledge.index.backend import SearchBackend
from citewell_knowledge.index.local.backend import LocalBackend
from citewell_knowledge.index.milvus.backend import MilvusBackend
from citewell_knowledge.index.milvus.store import MilvusSettings


class BackendSettings(MilvusSettings):
    search_backend: Literal["local", "milvus"] = Field(default="local")

    @model_validator(mode="after")
    def _require_milvus_uri(self) -> Self:
        if self.search_backend == "milvus" and not self.milvus_uri:
            raise ValueError("CITEWELL_SEARCH_BACKEND=milvus requires CITEWELL_MILVUS_URI")
        return self


def create_search_backend(app: AppContext) -> SearchBackend:
    """Create the configured backend. Pass this function to `AppContext.get_singleton`."""
    is_milvus = app.get_settings(BackendSettings).search_backend == "milvus"
    return MilvusBackend(app) if is_milvus else LocalBackend(app)
