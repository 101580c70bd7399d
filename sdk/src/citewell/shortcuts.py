"""The plans of the clients' own methods. `python -m sdk.generator` writes a sync and an async method for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

import httpx

from citewell import transfers
from citewell.planner import Plan, RequestBody, RequestPlanner
from citewell_contracts.health import Readiness
from citewell_contracts.knowledge import bases
from citewell_contracts.knowledge.files import CHANGE_FILE, ChangedFile, ChangeFile, FileView
from citewell_contracts.knowledge.search import SEARCH, SearchRequest, SearchResult
from citewell_contracts.knowledge.uploads import UploadOptions
from citewell_contracts.operations import AnyOperation
from citewell_contracts.problems import DuplicateCode
from citewell_contracts.runtime.answers import RAG_QUERY, Answer, RagQuery
from citewell_contracts.wire import Wire

if TYPE_CHECKING:
    from citewell import types


def _to_list(codes: str | Sequence[str]) -> list[str]:
    return [codes] if isinstance(codes, str) else list(codes)


def send(
    planner: RequestPlanner,
    operation: AnyOperation,
    request: Wire,
    *,
    body: RequestBody = None,
    repeatable: bool = False,
) -> Plan[httpx.Response]:
    """Call `operation` like `call`, but return the successful HTTP response unparsed."""
    return planner.send_request(operation, request, body=body, repeatable=repeatable)


def readiness(planner: RequestPlanner) -> Plan[Readiness]:
    """Return the result of the server's readiness checks, whether or not they pass."""
    return planner.fetch_readiness()


def create_base(
    planner: RequestPlanner, code: str, name: str | None = None, **options: Unpack[types.BaseOptions]
) -> Plan[bases.BaseView]:
    """Create a knowledge base. `options` are further fields of `NewBase`."""
    request = bases.NewBase.model_validate({"code": code, "name": name or code, **options})
    return planner.call_operation(bases.CREATE_BASE, request)


def ensure_base(
    planner: RequestPlanner, code: str, name: str | None = None, **options: Unpack[types.BaseOptions]
) -> Plan[bases.BaseView]:
    """Return the knowledge base `code`, creating it if it does not exist."""
    create_request = bases.NewBase.model_validate({"code": code, "name": name or code, **options})
    get_request = bases.InBase(kb_code=code)
    try:
        return (yield from planner.call_operation(bases.GET_BASE, get_request))
    except bases.BaseNotFound:
        try:
            return (yield from planner.call_operation(bases.CREATE_BASE, create_request))
        except DuplicateCode:
            return (yield from planner.call_operation(bases.GET_BASE, get_request))


def change_settings(
    planner: RequestPlanner, code: str, **changes: Unpack[types.SettingsChangesDict]
) -> Plan[bases.SettingsContext]:
    """Update the settings of the knowledge base `code`. Raise `RevisionConflict` on a concurrent update."""
    current = yield from planner.call_operation(bases.GET_SETTINGS, bases.InBase(kb_code=code))
    request = bases.SaveSettings(
        kb_code=code, base_revision=current.revision, changes=bases.SettingsChanges.model_validate(changes)
    )
    return (yield from planner.call_operation(bases.SAVE_SETTINGS, request))


def search(
    planner: RequestPlanner, codes: str | Sequence[str], query: str, **options: Unpack[types.SearchOptions]
) -> Plan[SearchResult]:
    """Search the knowledge bases `codes`. `options` are fields of `SearchRequest`, such as `top_k`."""
    request = SearchRequest.model_validate({"bases": _to_list(codes), "query": query, **options})
    return planner.call_operation(SEARCH, request, repeatable=True)


def ask(
    planner: RequestPlanner, codes: str | Sequence[str], question: str, **options: Unpack[types.AskOptions]
) -> Plan[Answer]:
    """Answer `question` with citations. `options` are fields of `RagQuery`, such as `chat_instance_id`."""
    request = RagQuery.model_validate({"bases": _to_list(codes), "question": question, **options})
    return planner.call_operation(RAG_QUERY, request)


def upload(
    planner: RequestPlanner,
    code: str,
    source: transfers.FileSource,
    name: str | None = None,
    **options: Unpack[types.UploadOptionsDict],
) -> Plan[FileView]:
    """Upload `source`: a path, bytes or a file object. `options` are `metadata`, `password` and `encoding`."""
    return transfers.upload_source(planner, code, source, name, UploadOptions.model_validate(options))


def change_file(
    planner: RequestPlanner, code: str, file: FileView, **changes: Unpack[types.FileChanges]
) -> Plan[ChangedFile]:
    """Apply `changes`, fields of `ChangeFile`. Raise `RevisionConflict` if `file` is outdated."""
    request = ChangeFile.model_validate(
        {"kb_code": code, "id": file.id, "base_revision": file.state_revision, **changes}
    )
    return planner.call_operation(CHANGE_FILE, request)


def wait(planner: RequestPlanner, code: str, file_id: str, timeout: float = 3600) -> Plan[FileView]:
    """Return the file once it is READY. Raise `FileFailed`, or `TimeoutError` after `timeout` seconds."""
    return transfers.wait_for_file(planner, code, file_id, timeout)
