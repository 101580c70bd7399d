"""The single-response methods that `Client` and `AsyncClient` share."""

from collections.abc import Sequence
from typing import Any

import httpx

from citewell import transfers
from citewell.planner import Plan, RequestBody, RequestPlanner
from citewell.runners import plan_method
from citewell_contracts.health import Readiness
from citewell_contracts.knowledge import bases
from citewell_contracts.knowledge.files import CHANGE_FILE, ChangedFile, ChangeFile, FileView
from citewell_contracts.knowledge.search import SEARCH, SearchRequest, SearchResult
from citewell_contracts.knowledge.uploads import UploadOptions
from citewell_contracts.operations import AnyOperation
from citewell_contracts.problems import DuplicateCode
from citewell_contracts.runtime.answers import RAG_QUERY, Answer, RagQuery
from citewell_contracts.wire import Wire


def _to_list(codes: str | Sequence[str]) -> list[str]:
    return [codes] if isinstance(codes, str) else list(codes)


class ClientMethods:
    planner: RequestPlanner

    @plan_method
    def send(
        self, operation: AnyOperation, request: Wire, *, body: RequestBody = None, repeatable: bool = False
    ) -> Plan[httpx.Response]:
        """Call `operation` like `call`, but return the successful HTTP response unparsed."""
        return self.planner.send_request(operation, request, body=body, repeatable=repeatable)

    @plan_method
    def readiness(self, /) -> Plan[Readiness]:
        """Return the result of the server's readiness checks, whether or not they pass."""
        return self.planner.fetch_readiness()

    @plan_method
    def create_base(self, /, code: str, name: str | None = None, **options: Any) -> Plan[bases.BaseView]:
        """Create a knowledge base. `options` are further fields of `NewBase`."""
        request = bases.NewBase(code=code, name=name or code, **options)
        return self.planner.call_operation(bases.CREATE_BASE, request)

    @plan_method
    def ensure_base(self, /, code: str, name: str | None = None, **options: Any) -> Plan[bases.BaseView]:
        """Return the knowledge base `code`, creating it if it does not exist."""
        create_request = bases.NewBase(code=code, name=name or code, **options)
        get_request = bases.InBase(kb_code=code)
        try:
            return (yield from self.planner.call_operation(bases.GET_BASE, get_request))
        except bases.BaseNotFound:
            try:
                return (yield from self.planner.call_operation(bases.CREATE_BASE, create_request))
            except DuplicateCode:
                return (yield from self.planner.call_operation(bases.GET_BASE, get_request))

    @plan_method
    def change_settings(self, /, code: str, **changes: Any) -> Plan[bases.SettingsContext]:
        """Update the settings of the knowledge base `code`. Raise `RevisionConflict` on a concurrent update."""
        current = yield from self.planner.call_operation(bases.GET_SETTINGS, bases.InBase(kb_code=code))
        request = bases.SaveSettings(
            kb_code=code, base_revision=current.revision, changes=bases.SettingsChanges(**changes)
        )
        return (yield from self.planner.call_operation(bases.SAVE_SETTINGS, request))

    @plan_method
    def search(self, /, codes: str | Sequence[str], query: str, **options: Any) -> Plan[SearchResult]:
        """Search the knowledge bases `codes`. `options` are fields of `SearchRequest`, such as `top_k`."""
        request = SearchRequest(bases=_to_list(codes), query=query, **options)
        return self.planner.call_operation(SEARCH, request, repeatable=True)

    @plan_method
    def ask(self, /, codes: str | Sequence[str], question: str, **options: Any) -> Plan[Answer]:
        """Answer `question` with citations. `options` are fields of `RagQuery`, such as `chat_instance_id`."""
        request = RagQuery(bases=_to_list(codes), question=question, **options)
        return self.planner.call_operation(RAG_QUERY, request)

    @plan_method
    def upload(
        self, /, code: str, source: transfers.FileSource, name: str | None = None, **options: Any
    ) -> Plan[FileView]:
        """Upload `source`: a path, bytes or a file object. `options` are `metadata`, `password` and `encoding`."""
        return transfers.upload_source(self.planner, code, source, name, UploadOptions(**options))

    @plan_method
    def change_file(self, /, code: str, file: FileView, **changes: Any) -> Plan[ChangedFile]:
        """Apply `changes`, fields of `ChangeFile`. Raise `RevisionConflict` if `file` is outdated."""
        request = ChangeFile(kb_code=code, id=file.id, base_revision=file.state_revision, **changes)
        return self.planner.call_operation(CHANGE_FILE, request)

    @plan_method
    def wait(self, /, code: str, file_id: str, timeout: float = 3600) -> Plan[FileView]:
        """Return the file once it is READY. Raise `FileFailed`, or `TimeoutError` after `timeout` seconds."""
        return transfers.wait_for_file(self.planner, code, file_id, timeout)
