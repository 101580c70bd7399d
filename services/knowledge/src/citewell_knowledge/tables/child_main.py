"""The entry point of a child process of `TablePool`."""

import json
import zlib
from collections import OrderedDict
from typing import Any

from pydantic import BaseModel

from citewell_contracts.knowledge.tables import TableList, TableProfiles
from citewell_contracts.problems import Problem
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.child_main import connect_to_parent
from citewell_knowledge.parsers.document import Block, Document
from citewell_knowledge.parsers.messages import FAILED, SUCCEEDED
from citewell_knowledge.tables.database import TableDatabase
from citewell_knowledge.tables.messages import NOT_LOADED, TableRequest

_MAX_CACHED_FILES = 32
# By cache key, least recently used first. Each file has its own database, so no query can read another file.
_databases: OrderedDict[str, TableDatabase] = OrderedDict()


def main() -> None:
    connection = connect_to_parent()
    while True:
        connection.send_bytes(_build_response(TableRequest.model_validate_json(connection.recv_bytes())))


def _build_response(request: TableRequest) -> bytes:
    if request.action == "load":
        _load_database(request)
        return SUCCEEDED
    if request.cache_key not in _databases:
        return NOT_LOADED
    _databases.move_to_end(request.cache_key)
    try:
        return SUCCEEDED + _execute_request(_databases[request.cache_key], request).model_dump_json().encode()
    except Problem as problem:
        return FAILED + json.dumps(problem.to_document()).encode()


def _convert_block(fields: dict[str, Any]) -> object:
    is_block = "text" in fields and isinstance(fields.get("locator"), dict)
    return Block.model_validate(fields) if is_block else fields


def _load_database(request: TableRequest) -> None:
    # `Document.from_bytes` would first build a tree of the whole artifact, which is larger than the document.
    document = Document.model_validate(
        json.loads(zlib.decompress(request.artifact_path.read_bytes()), object_hook=_convert_block)
    )
    _databases[request.cache_key] = TableDatabase(document, request.file_name, request.hidden_ranges)
    while len(_databases) > 1 and (
        len(_databases) > _MAX_CACHED_FILES
        or sum(database.cell_count for database in _databases.values()) > limits.CELL_LIMIT.maximum
    ):
        _databases.popitem(last=False)


def _execute_request(database: TableDatabase, request: TableRequest) -> BaseModel:
    if request.action == "list":
        return TableList(items=database.views)
    if request.action == "profile":
        return TableProfiles(items=database.profile_tables(request.question, request.locators))
    run_query = database.trace_query if request.action == "trace" else database.run_query
    return run_query(request.sql, request.max_rows, request.timeout_seconds)


if __name__ == "__main__":
    main()
