"""The public routes to a conversation's summaries. Runtime checks their sources, and Knowledge keeps them."""

from dataclasses import replace

from citewell_contracts.access import ANY_CALLER
from citewell_contracts.knowledge import summaries as stored
from citewell_contracts.knowledge.search import SearchResult
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.problems import Forbidden
from citewell_contracts.runtime.conversations import CONVERSATION_PATH
from citewell_contracts.wire import Page


class SummaryWithheld(Forbidden):
    code = "SUMMARY_WITHHELD"


def _to_public_operation(
    operation: Operation[RequestT, ResponseT], audit: str | None = None
) -> Operation[RequestT, ResponseT]:
    return replace(
        operation,
        owner=ServiceName.RUNTIME,
        path=operation.path.replace("/internal/", "/ai/"),
        public=True,
        callers=(ServiceName.CONTROL,),
        audit=audit,
    )


LIST_SUMMARIES = Operation(
    ServiceName.RUNTIME,
    "GET",
    f"{CONVERSATION_PATH}/summaries",
    stored.ListStoredSummaries,
    Page[stored.SummaryView],
    ANY_CALLER,
    "List summaries, newest first",
)
GET_SUMMARY = _to_public_operation(stored.GET_STORED_SUMMARY)
EDIT_SUMMARY = _to_public_operation(stored.EDIT_STORED_SUMMARY, "summary.edit")
DELETE_SUMMARY = _to_public_operation(stored.DELETE_STORED_SUMMARY, "summary.delete")
RESTORE_SUMMARY = _to_public_operation(stored.RESTORE_STORED_SUMMARY, "summary.restore")
PURGE_SUMMARY = _to_public_operation(stored.PURGE_STORED_SUMMARY, "summary.purge")
LIST_SUMMARY_REVISIONS = _to_public_operation(stored.LIST_STORED_REVISIONS)
ROLL_BACK_SUMMARY = _to_public_operation(stored.ROLL_BACK_STORED_SUMMARY, "summary.rollback")
SEARCH_SUMMARIES = Operation(
    ServiceName.RUNTIME,
    "POST",
    f"{CONVERSATION_PATH}/summaries/search",
    stored.SummaryQuery,
    SearchResult,
    ANY_CALLER,
    "Search a conversation's summaries",
)
