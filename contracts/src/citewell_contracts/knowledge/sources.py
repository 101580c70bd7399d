"""Source URIs of hits, and operations that read the text around them."""

import re
from typing import NamedTuple

from pydantic import Field

from citewell_contracts.access import ANY_CALLER, VIEWER
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.search import AgentScope
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, InvalidRequest, NotFound
from citewell_contracts.wire import Id, Input, Wire

_URI_PATTERN = re.compile(r"citewell://source/([\w-]+)(?:/([\w-]+)(?:#(\d{1,18}))?)?", re.ASCII)


class SourceNotFound(NotFound):
    code = "SOURCE_NOT_FOUND"


class SourceReplaced(Conflict):
    """The cited text is no longer in the file. The `sourceUri` field refers to the current revision."""

    code = "SOURCE_REPLACED"


class SourceAddress(NamedTuple):
    file_id: str
    revision_id: str | None
    segment_id: int | None


def format_source_uri(file_id: str, revision_id: str, segment_id: int | str | None = None) -> str:
    return f"citewell://source/{file_id}/{revision_id}" + (f"#{segment_id}" if segment_id else "")


def parse_source_uri(uri: str) -> SourceAddress:
    if not (parts := _URI_PATTERN.fullmatch(uri)):
        raise InvalidRequest("The `uri` is not a valid source URI. Pass a hit's `sourceUri` unchanged.")
    return SourceAddress(parts[1], parts[2], int(parts[3]) if parts[3] else None)


class ReadSource(Input):
    uri: str = Field(max_length=300)
    offset: int | None = Field(
        default=None, ge=0, lt=2**31, description="In code points. Defaults to the start of the hit."
    )
    limit: int = Field(default=4000, ge=1, le=50_000)


class ReadSourceThroughAgent(ReadSource):
    base_ids: list[Id] = Field(max_length=100, description="The bases of an agent that the caller may call.")
    agent: AgentScope = Field(default_factory=AgentScope)


class SourcePage(Wire):
    base: str
    file_id: str
    file_name: str
    file_revision: str
    source_uri: str
    text: str
    offset: int
    next_offset: int | None
    length: int = Field(description="The length of the whole text.")
    passages: list[Hit] = Field(
        description="The complete segments that overlap the page, with their locators."
    )


class SignedSourcePage(SourcePage):
    evidence: str = Field(description="Signs `passages`, with the requested URI as the query.")


READ_SOURCE = Operation(
    ServiceName.KNOWLEDGE,
    "GET",
    "/ai/knowledge/source",
    ReadSource,
    SourcePage,
    VIEWER,
    "Read a page of the text that a hit comes from",
    "file.open",
    callers=(ServiceName.CONTROL, ServiceName.RUNTIME),
)
READ_SOURCE_THROUGH_AGENT = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/internal/source",
    ReadSourceThroughAgent,
    SignedSourcePage,
    ANY_CALLER,
    "Read a page of a source for an agent, signed as evidence",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
