"""A LangChain retriever. It needs the `langchain` extra."""

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field

from citewell import Client
from citewell.integrations.hits import iter_hit_metadata
from citewell_contracts.knowledge.filters import SearchFilter
from citewell_contracts.knowledge.search import SearchMode


class CitewellRetriever(BaseRetriever):  # type: ignore[misc]
    """Searches `bases` with the access of `client`. An omitted option defaults to the knowledge base's setting."""

    bases: list[str]
    client: Client = Field(default_factory=Client, exclude=True, repr=False)
    k: int | None = None
    mode: SearchMode | None = None
    min_relevance: float | None = None
    filter: SearchFilter | None = None

    # LangChain ignores unknown fields by default, and a misspelt filter would then widen the result.
    model_config = {"arbitrary_types_allowed": True, "extra": "forbid"}  # noqa: RUF012

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        result = self.client.bases.search(
            self.bases,
            query,
            top_k=k or self.k,
            mode=self.mode,
            min_relevance=self.min_relevance,
            filter=self.filter,
        )
        return [
            Document(hit.text, id=hit.source_uri, metadata=metadata)
            for hit, metadata in iter_hit_metadata(result)
        ]
