"""A conversation's summaries. They belong to the caller; Runtime offers the public routes."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from citewell_contracts.access import ANY_CALLER
from citewell_contracts.knowledge.files import Failure, FileStatus
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.revisions import RevisionKind
from citewell_contracts.knowledge.search import Query, SearchMode, SignedResult
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.problems import NotFound
from citewell_contracts.wire import Id, Input, Nothing, Page, PageRequest, Wire

MAX_SUMMARY_LENGTH = 50_000


def _validate_range(bounds: tuple[int, int]) -> tuple[int, int]:
    if not 0 <= bounds[0] <= bounds[1] < 2**53:
        raise ValueError("a range is [first, last], and neither is negative")
    return bounds


Span = Annotated[tuple[int, int], AfterValidator(_validate_range)]
SummaryText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SUMMARY_LENGTH)
]


class ConversationReference(Input):
    conversation_id: Id


class ListStoredSummaries(ConversationReference, PageRequest):
    deleted: bool = Field(default=False, description="Lists the deleted summaries that can be restored.")


class SummaryNotFound(NotFound):
    code = "SUMMARY_NOT_FOUND"


class OfSummary(ConversationReference):
    id: Id


class NewSummary(OfSummary):
    """A summary to store. The request is idempotent for each `id`."""

    text: SummaryText
    turns: Span | None
    events: Span | None
    occurred_at: datetime


class SummaryView(Wire):
    id: str = Field(description="Also the id of the compaction that it comes from.")
    text: str
    withheld: bool = Field(default=False, description="A source is no longer readable, so `text` is empty.")
    status: FileStatus = Field(description="The status of the latest revision.")
    error: Failure | None
    revision: str
    turns: Span | None
    events: Span | None
    occurred_at: datetime
    deleted_at: datetime | None = None


class SummaryRevision(Wire):
    id: str
    number: int
    kind: RevisionKind
    status: FileStatus
    live: bool
    text: str
    created_at: datetime


class PageOfSummary(OfSummary, PageRequest):
    pass


class EditSummary(OfSummary):
    base_revision: Id
    text: SummaryText


class RollBackSummary(OfSummary):
    revision: Id


class SummaryQuery(ConversationReference):
    query: Query
    top_k: int | None = Field(default=None, ge=1, le=100)
    mode: SearchMode | None = None
    min_relevance: float | None = Field(default=None, ge=0, le=1)


class AmongSummaries(ConversationReference):
    ids: list[Id] = Field(description="The summaries whose sources the caller may still read.")


class SearchSummaries(SummaryQuery, AmongSummaries):
    pass


class SignedPassages(Wire):
    passages: list[Hit]
    evidence: str = Field(description="Signs the passages, with the conversation's id as the query.")


def _create_operation(
    method: Literal["GET", "POST", "PUT", "DELETE"],
    path: str,
    request: type[RequestT],
    reply: type[ResponseT],
    summary: str,
    status: int = 200,
) -> Operation[RequestT, ResponseT]:
    return Operation(
        ServiceName.KNOWLEDGE,
        method,
        f"/internal/conversations/{{conversationId}}/summaries{path}",
        request,
        reply,
        ANY_CALLER,
        summary,
        status=status,
        public=False,
        callers=(ServiceName.RUNTIME,),
    )


STORE_SUMMARY = _create_operation("POST", "", NewSummary, Nothing, "Store a summary and index it", 204)
DROP_SUMMARIES = _create_operation("DELETE", "", ConversationReference, Nothing, "Delete all summaries", 204)
LIST_STORED_SUMMARIES = _create_operation(
    "GET", "", ListStoredSummaries, Page[SummaryView], "List summaries, newest first"
)
GET_STORED_SUMMARY = _create_operation("GET", "/{id}", OfSummary, SummaryView, "Read a summary")
EDIT_STORED_SUMMARY = _create_operation("PUT", "/{id}", EditSummary, SummaryView, "Save a new revision", 202)
DELETE_STORED_SUMMARY = _create_operation("DELETE", "/{id}", OfSummary, Nothing, "Delete a summary", 204)
RESTORE_STORED_SUMMARY = _create_operation(
    "POST", "/{id}/restore", OfSummary, SummaryView, "Restore a deleted summary"
)
PURGE_STORED_SUMMARY = _create_operation(
    "POST", "/{id}/purge", OfSummary, Nothing, "Purge a deleted summary", 204
)
LIST_STORED_REVISIONS = _create_operation(
    "GET", "/{id}/revisions", PageOfSummary, Page[SummaryRevision], "List a summary's revisions, newest first"
)
ROLL_BACK_STORED_SUMMARY = _create_operation(
    "POST", "/{id}/rollback", RollBackSummary, SummaryView, "Copy an earlier revision as a new revision", 202
)
RETRIEVE_SUMMARIES = _create_operation(
    "POST", "/retrieve", SearchSummaries, SignedResult, "Search, and sign the result"
)
READ_SUMMARY_PASSAGES = _create_operation(
    "POST", "/passages", AmongSummaries, SignedPassages, "Read whole summaries"
)
