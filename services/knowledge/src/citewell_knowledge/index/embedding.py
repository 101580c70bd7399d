"""Embeds segments through the Model Gateway, in the vector space of one collection."""

import asyncio
import base64
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
from pgvector import HalfVector

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_contracts.gateway.inference import EMBED, EmbedRequest, VectorSpaceMismatch
from citewell_contracts.problems import BadReply
from citewell_knowledge.index.layout import VectorCollection
from citewell_knowledge.index.vectors import ensure_vector_table

# With the gateway's fingerprint text, it fits into one provider request, so a failure discards no computed vectors.
BATCH_SIZE = 127
# The model batches texts across requests, so two can finish together. A third keeps it busy while they are stored.
_MAX_CONCURRENT_REQUESTS = 3

ItemT = TypeVar("ItemT")


class Embedder:
    """Embeds texts with the model of `collection`, and checks that the vectors match its space."""

    def __init__(self, app: AppContext, collection: VectorCollection) -> None:
        self._app = app
        self.collection = collection

    async def embed_batch(self, inputs: Mapping[bytes, str]) -> dict[bytes, bytes]:
        """Embed `inputs` in one request. The first response for a collection also creates its table."""
        collection = self.collection
        request = EmbedRequest(
            instance_id=collection.instance_id,
            texts=list(inputs.values()),
            purpose="passage",
            space=collection.space,
        )
        response = await self._app.service_client.send_request(
            EMBED, request, Caller.create_system_caller(collection.tenant_id)
        )
        values = np.frombuffer(base64.b64decode(response.vectors), "<f4")
        if len(values) != len(inputs) * response.dimensions or not np.isfinite(values).all():
            raise BadReply(
                f"Model {collection.instance_id} did not return one finite vector for each of {len(inputs)} texts."
            )
        if self.collection.space is None:
            async with self._app.db.begin_transaction() as session:
                space, dimensions = await ensure_vector_table(
                    session, collection, response.space, response.dimensions
                )
            self.collection = replace(collection, space=space, dimensions=dimensions)
        if (response.space, response.dimensions) != (self.collection.space, self.collection.dimensions):
            raise VectorSpaceMismatch(
                f"The vector space of model {collection.instance_id} no longer matches the stored vectors. "
                "Rebuild the knowledge base's index."
            )
        vectors = values.reshape(len(inputs), -1)
        return {
            digest: HalfVector(vector).to_binary() for digest, vector in zip(inputs, vectors, strict=True)
        }


def split_into_batches(inputs: Mapping[bytes, str]) -> list[dict[bytes, str]]:
    """Split `inputs` into batches of at most `BATCH_SIZE`, preserving their order."""
    items = list(inputs.items())
    return [dict(items[start : start + BATCH_SIZE]) for start in range(0, len(items), BATCH_SIZE)]


async def process_concurrently(
    process_item: Callable[[ItemT], Awaitable[None]], items: Iterable[ItemT]
) -> None:
    """Call `process_item` for each of `items`, at most `_MAX_CONCURRENT_REQUESTS` at a time.

    After a failure, start no further item, wait for the running ones, and raise the first error.
    """
    pending_items, errors = iter(items), list[Exception]()

    async def run_worker() -> None:
        try:
            while not errors and (item := next(pending_items, None)) is not None:
                await process_item(item)
        except Exception as error:
            errors.append(error)

    await asyncio.gather(*(run_worker() for _ in range(_MAX_CONCURRENT_REQUESTS)))
    if errors:
        raise errors[0]
