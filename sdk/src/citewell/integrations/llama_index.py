"""A LlamaIndex retriever. It needs the `llama-index` extra."""

import asyncio
from collections.abc import Sequence
from typing import Unpack

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from citewell import Client, types
from citewell.integrations.hits import iter_hit_metadata


class CitewellRetriever(BaseRetriever):  # type: ignore[misc]
    """Searches `bases` with the access of `client`. `options` are those of `Client.search`, such as `top_k`."""

    def __init__(
        self, bases: str | Sequence[str], client: Client | None = None, **options: Unpack[types.SearchOptions]
    ) -> None:
        super().__init__()
        self._bases, self._client, self._options = bases, client or Client(), options

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        nodes = []
        for hit, metadata in iter_hit_metadata(
            self._client.search(self._bases, query_bundle.query_str, **self._options)
        ):
            # LlamaIndex puts metadata into prompts, where only the citation is of use.
            hidden_keys = [key for key in metadata if key != "citation"]
            node = TextNode(
                id_=hit.source_uri,
                text=hit.text,
                metadata=metadata,
                excluded_llm_metadata_keys=hidden_keys,
                excluded_embed_metadata_keys=hidden_keys,
            )
            nodes.append(NodeWithScore(node=node, score=hit.score))
        return nodes

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
