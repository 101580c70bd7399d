"""The Milvus client and collections. All corpora share one collection of terms, and one per vector size."""

import asyncio
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from pydantic import Field

from citewell_common.context import AppContext
from citewell_common.scheduling import suspend_slot
from citewell_common.settings import Settings
from citewell_contracts.problems import Unavailable
from citewell_knowledge.index.milvus.encoding import ALL_SEGMENTS_DIMENSION, to_row_id

log = logging.getLogger(__name__)

TERMS_COLLECTION = "citewell_terms"
_VECTORS_COLLECTION_PREFIX = "citewell_vectors_"
# No segment has this id. Its row marks the version of a copy.
_MARKER_SEGMENT_ID = 0
_NOT_FOUND_CODE, _NOT_LOADED_CODE = 100, 101
_READ_TIMEOUT_SECONDS = 30
_WRITE_TIMEOUT_SECONDS = 120
# Milvus accepts 16,384, but also limits the size of a response.
_MAX_QUERIES_PER_REQUEST = 2048


class MilvusSettings(Settings):
    # While this is set, workers keep Milvus up to date, whichever backend serves searches.
    milvus_uri: str | None = Field(default=None, pattern="^(https?|tcp)://", repr=False)
    milvus_token: str = Field(default="", repr=False)
    # Until Milvus has all of a corpus, the local backend serves it if it has at most this many segments.
    milvus_max_local_segments: int = Field(default=1_000_000, ge=0)


class MilvusUnavailable(Unavailable):
    code = "SEARCH_BACKEND_UNAVAILABLE"


def get_vectors_collection(dimensions: int) -> str:
    return f"{_VECTORS_COLLECTION_PREFIX}{dimensions}"


def format_membership(field: str, values: Iterable[int], *, is_negated: bool = False) -> str:
    """Format a filter expression. It takes only integers, so no text can alter the expression."""
    return f"{field} {'not in' if is_negated else 'in'} [{','.join(f'{value:d}' for value in values)}]"


@contextmanager
def _translate_errors(method: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # pymilvus also lets the errors of gRPC through.
        log.warning("Milvus %s failed: %s: %.300s", method, type(error).__name__, error)
        raise MilvusUnavailable("Milvus cannot be reached, or failed. See Knowledge's log.") from error


class MilvusStore:
    """Every method raises `MilvusUnavailable` if Milvus fails. Reads see all completed writes."""

    def __init__(self, app: AppContext) -> None:
        if find_spec("pymilvus") is None:
            raise RuntimeError("CITEWELL_MILVUS_URI requires the `milvus` extra: pip install '.[milvus]'")
        # On import, pymilvus would add the variables of any `.env` file above its directory to the environment.
        os.environ["PYTHON_DOTENV_DISABLED"] = "1"
        import pymilvus

        # It logs each failure with a traceback, which `_translate_errors` reports in one line.
        logging.getLogger("pymilvus").setLevel(logging.CRITICAL)
        self._pymilvus, settings = pymilvus, app.get_settings(MilvusSettings)
        self._connection_options = {
            "uri": settings.milvus_uri,
            "token": settings.milvus_token,
            "timeout": 3,
            "dedicated": True,
            "grpc_options": {"grpc.max_reconnect_backoff_ms": 2000},
        }
        self._client = pymilvus.AsyncMilvusClient(**self._connection_options)
        self._connect_lock = asyncio.Lock()
        # Milvus Lite does not support concurrent writers.
        self._write_lock = asyncio.Lock()

    async def aclose(self) -> None:
        await self._client.close()

    async def search_rows(
        self,
        collection: str,
        queries: Sequence[Any],
        expression: str,
        limit: int,
        output_fields: Sequence[str] = (),
    ) -> list[Any]:
        """Return the hits of each of `queries`, among the rows that match `expression`."""
        parameters = {} if collection == TERMS_COLLECTION else {"ef": 2 * limit}
        hits = []
        for start in range(0, len(queries), _MAX_QUERIES_PER_REQUEST):
            hits += await self._read(
                "search",
                collection,
                data=queries[start : start + _MAX_QUERIES_PER_REQUEST],
                anns_field="vector",
                filter=expression,
                limit=limit,
                output_fields=list(output_fields),
                search_params={"metric_type": "IP", "params": parameters},
            )
        return hits

    async def read_marker(self, collection: str, copy_key: int) -> int | None:
        """Return the change number up to which the copy may have been written, or None if it is missing."""
        expression = format_membership("id", [to_row_id(copy_key, _MARKER_SEGMENT_ID)])
        read_rows = partial(self._read, "query", collection, filter=expression, output_fields=["version"])
        try:
            rows = await read_rows()
        except MilvusUnavailable as error:
            if (code := getattr(error.__cause__, "code", None)) == _NOT_FOUND_CODE:
                return None
            if code != _NOT_LOADED_CODE:
                raise
            await self.prepare_collection(collection)
            rows = await read_rows()
        return int(rows[0]["version"]) if rows else None

    async def write_marker(self, copy_key: int, version: int, dimensions: int | None = None) -> None:
        """Write the marker in the collection for `dimensions`, or that of terms. Create it if it is missing."""
        collection = get_vectors_collection(dimensions) if dimensions else TERMS_COLLECTION
        if await self.read_marker(collection, copy_key) is None:
            await self.prepare_collection(collection)
        # Searches filter by `copy_key`, so the negated key hides the marker from them.
        row = {
            "id": to_row_id(copy_key, _MARKER_SEGMENT_ID),
            "copy_key": -copy_key,
            "source_key": 0,
            "version": version,
            "length": 0,
            "vector": [1.0] * dimensions if dimensions else {ALL_SEGMENTS_DIMENSION: 1.0},
        }
        await self.upsert_rows(collection, [row])

    async def upsert_rows(self, collection: str, rows: list[dict[str, Any]]) -> None:
        await self._write("upsert", collection, rows)

    async def delete_rows(self, collection: str, expression: str) -> None:
        await self._write("delete", collection, filter=expression, consistency_level="Strong")

    async def list_collections(self) -> list[str]:
        names = await self._call_client("list_collections", timeout=_READ_TIMEOUT_SECONDS)
        return [
            name for name in names if name == TERMS_COLLECTION or name.startswith(_VECTORS_COLLECTION_PREFIX)
        ]

    async def flush_collections(self) -> None:
        """Seal the newest rows, so that Milvus indexes them."""
        for collection in await self.list_collections():
            await self._write("flush", collection)

    async def prepare_collection(self, collection: str) -> None:
        """Create, index and load `collection`, as far as that has not been done."""
        async with self._write_lock:
            with _translate_errors("create_collection"):
                await asyncio.to_thread(self._create_collection, collection)
        await self._write("load_collection", collection)

    def _create_collection(self, collection: str) -> None:
        types, timeout = self._pymilvus.DataType, _WRITE_TIMEOUT_SECONDS
        # The asynchronous client cannot create an index in Milvus Lite.
        with closing(self._pymilvus.MilvusClient(**self._connection_options)) as client:
            schema, indexes = client.create_schema(auto_id=False), client.prepare_index_params()
            schema.add_field("id", types.INT64, is_primary=True)
            schema.add_field("copy_key", types.INT64, is_partition_key=True)
            for name in ("source_key", "version", "length"):
                schema.add_field(name, types.INT64)
            if collection == TERMS_COLLECTION:
                schema.add_field("vector", types.SPARSE_FLOAT_VECTOR)
                indexes.add_index("vector", index_type="SPARSE_INVERTED_INDEX", metric_type="IP")
            else:
                dimensions = int(collection.removeprefix(_VECTORS_COLLECTION_PREFIX))
                schema.add_field("vector", types.FLOAT_VECTOR, dim=dimensions)
                parameters = {"M": 16, "efConstruction": 200, "sq_type": "SQ8"}
                indexes.add_index("vector", index_type="HNSW_SQ", metric_type="IP", params=parameters)
            if not client.has_collection(collection, timeout=timeout):
                client.create_collection(
                    collection, schema=schema, consistency_level="Strong", timeout=timeout
                )
            if not client.list_indexes(collection, timeout=timeout):
                client.create_index(collection, indexes, timeout=timeout)

    async def _read(self, method: str, collection: str, **options: Any) -> Any:
        async with suspend_slot():
            return await self._call_client(
                method, collection, consistency_level="Strong", timeout=_READ_TIMEOUT_SECONDS, **options
            )

    async def _write(self, method: str, *arguments: Any, **options: Any) -> None:
        async with self._write_lock:
            await self._call_client(method, *arguments, timeout=_WRITE_TIMEOUT_SECONDS, **options)

    async def _call_client(self, method: str, *arguments: Any, timeout: float, **options: Any) -> Any:
        with _translate_errors(method):
            # With a `timeout` argument, pymilvus would retry a refused connection until it expires.
            async with asyncio.timeout(timeout):
                async with self._connect_lock:
                    await self._client.__aenter__()
                return await getattr(self._client, method)(*arguments, retry_times=1, **options)
