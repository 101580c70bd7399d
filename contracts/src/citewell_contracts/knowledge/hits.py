"""Search analytics of a knowledge base: queries, hits and answer ratings."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from citewell_contracts.access import ANY_CALLER, EDITOR
from citewell_contracts.knowledge.bases import KB_PATH, InBase
from citewell_contracts.knowledge.passages import Locator
from citewell_contracts.knowledge.search import LaneState, Query
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import Id, Input, Nothing, Page, PageRequest, Wire

WEAK_SCORE_THRESHOLD = 0.7


class InPeriod(InBase):
    days: int = Field(default=30, ge=1, le=3650, description="The length of the period, which ends now.")


class PagedPeriod(InPeriod, PageRequest):
    pass


class HitCounts(Wire):
    searches: int = 0
    no_evidence: int = 0
    no_grant: int = Field(default=0, description="Empty searches by callers to whom no file is granted.")
    weak: int = Field(default=0, description=f"Searches whose best hit scored under {WEAK_SCORE_THRESHOLD}.")
    partial: int = 0
    failed: int = Field(default=0, description="Partial searches that found nothing and gave an error.")
    helpful: int = 0
    unhelpful: int = 0
    p50_milliseconds: float | None = None
    p95_milliseconds: float | None = None


class HitDay(HitCounts):
    day: date = Field(description="In UTC.")


class LaneHealth(Wire):
    day: date
    lane: Literal["keyword", "vector", "rerank"]
    state: LaneState
    searches: int


class HitSummary(Wire):
    total: HitCounts
    days: list[HitDay]
    lanes: list[LaneHealth]


class ListSegmentHits(PagedPeriod):
    kind: Literal["hottest", "neverHit"] = "hottest"


class SegmentHits(Wire):
    segment_id: str
    file_id: str
    file_name: str
    excerpt: str
    locator: Locator
    hits: int
    last_hit_at: datetime | None


class UnhitFile(Wire):
    file_id: str
    file_name: str


class ListQuestions(PagedPeriod):
    kind: Literal["all", "noEvidence", "weak", "unhelpful"] = "all"


class AskedQuestion(Wire):
    question: str
    times: int
    best_score: float | None
    last_asked_at: datetime
    comments: list[str] = Field(description="The latest comments that came with unhelpful ratings.")


class RecordRating(Input):
    answer_id: Id
    base_ids: list[Id] = Field(
        default_factory=list, max_length=100, description="Ids of the bases that were searched."
    )
    base_codes: list[Id] = Field(default_factory=list, max_length=100, description="Or their codes.")
    question: Query
    helpful: bool | None = Field(description="Null withdraws the rating.")
    comment: str = Field(default="", max_length=2000)


_OWNING_SERVICE = ServiceName.KNOWLEDGE

HIT_SUMMARY = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/hits/summary",
    InPeriod,
    HitSummary,
    EDITOR,
    "Outcomes and lane health by day",
)
LIST_SEGMENT_HITS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/hits/segments",
    ListSegmentHits,
    Page[SegmentHits],
    EDITOR,
    "List the segments that were hit most, or never",
    "hits.segments",
)
LIST_UNHIT_FILES = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/hits/files",
    PagedPeriod,
    Page[UnhitFile],
    EDITOR,
    "List searchable files that had no hit",
)
LIST_QUESTIONS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/hits/questions",
    ListQuestions,
    Page[AskedQuestion],
    EDITOR,
    "List questions, the most frequent first",
    "hits.questions",
)
RECORD_RATING = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/ratings",
    RecordRating,
    Nothing,
    ANY_CALLER,
    "Record the caller's rating of an answer",
    status=204,
    public=False,
    callers=(ServiceName.RUNTIME,),
)
