"""Searches the files of knowledge bases, and rechecks access to them."""

from collections.abc import Sequence
from typing import TypeVar

from citewell_contracts.knowledge.candidates import (
    READ_NEIGHBORS,
    RETRIEVE_CANDIDATES,
    Candidates,
    Neighbors,
    NeighborsRequest,
)
from citewell_contracts.knowledge.passages import Hit, Outcome
from citewell_contracts.knowledge.search import (
    RECHECK,
    RETRIEVE,
    RecheckRequest,
    RetrieveRequest,
    SignedResult,
)
from citewell_contracts.knowledge.tables import SignedTableQuery
from citewell_contracts.operations import Operation
from citewell_contracts.runtime.answers import Citation, RetrievalOptions
from citewell_runtime.generation.citations import Source
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.generation.trace import RecordedSearch
from citewell_runtime.sources.access import SourceAccess
from citewell_runtime.sources.evidence import verify_evidence, verify_search_result
from citewell_runtime.sources.tables import reload_table_citation

ResultT = TypeVar("ResultT", bound=SignedResult)

_BATCH_SIZE = 1000


async def search_knowledge_bases(
    answer_context: AnswerContext, query: str, options: RetrievalOptions
) -> SignedResult:
    """Search the knowledge bases of the search scope, and return the verified result."""
    return await _send_search(answer_context, RETRIEVE, query, options)


async def retrieve_candidates(
    answer_context: AnswerContext, query: str, options: RetrievalOptions, *, can_log: bool
) -> Candidates:
    """Like `search_knowledge_bases`, but with search signals, and without the default relevance threshold."""
    return await _send_search(answer_context, RETRIEVE_CANDIDATES, query, options, can_log=can_log)


async def read_neighbors(
    answer_context: AnswerContext, query: str, hits: Sequence[Hit], distance: int = 1
) -> Neighbors:
    """Return `hits` with up to `distance` verified segments on each side, under the same heading."""
    scope = answer_context.search_scope
    request = NeighborsRequest(
        bases=scope.base_ids if scope.through_agent else scope.base_codes,
        through_agent=scope.through_agent,
        agent=scope.agent_scope,
        query=query,
        segment_ids=[hit.segment_id for hit in hits],
        distance=distance,
    )
    result = await answer_context.caller_context.send_request(READ_NEIGHBORS, request)
    outcome = Outcome.EVIDENCE if result.hits else Outcome.NO_EVIDENCE
    verify_evidence(answer_context, result.evidence, request.query, outcome, result.hits)
    return result


async def _send_search(
    answer_context: AnswerContext,
    operation: Operation[RetrieveRequest, ResultT],
    query: str,
    options: RetrievalOptions,
    *,
    can_log: bool = True,
) -> ResultT:
    scope = answer_context.search_scope
    request = RetrieveRequest(
        bases=scope.base_ids if scope.through_agent else scope.base_codes,
        through_agent=scope.through_agent,
        agent=scope.agent_scope,
        query=query,
        record=can_log and answer_context.is_logged and answer_context.can_log_query(query),
        top_k=options.top_k,
        mode=options.mode,
        min_relevance=options.min_relevance,
        filter=options.filter,
        restrictions=scope.restrictions,
    )
    result = await answer_context.caller_context.send_request(operation, request)
    verify_search_result(answer_context, request.query, result)
    answer_context.has_no_grant = result.no_grant
    min_relevance = result.min_relevance if isinstance(result, Candidates) else options.min_relevance
    answer_context.trace.searches.append(
        RecordedSearch(request.query.replace("\0", ""), min_relevance, result.hits)
    )
    return result


async def select_files_in_scope(answer_context: AnswerContext, file_ids: list[str]) -> set[str]:
    """Return those of `file_ids` that the restrictions of the search scope allow."""
    scope = answer_context.search_scope
    if not scope.restrictions:
        return set(file_ids)
    request = RecheckRequest(
        bases=scope.base_ids if scope.through_agent else scope.base_codes,
        through_agent=scope.through_agent,
        agent=scope.agent_scope,
        file_ids=file_ids,
        restrictions=scope.restrictions,
    )
    return set((await answer_context.caller_context.send_request(RECHECK, request)).readable_file_ids)


async def check_file_access(
    answer_context: AnswerContext, sources: list[Source], citations: list[Citation]
) -> SourceAccess:
    """Return which file `sources` the caller may still retrieve, and the current text of `citations`.

    A file in one of the agent's knowledge bases is authorized through the agent, and any other file by the
    caller's viewer role.
    """
    scope, access = answer_context.search_scope, SourceAccess()
    agent_base_ids = scope.base_ids_by_code if scope.through_agent else {}
    for through_agent in (True, False):
        files = [source for source in sources if (source.base_code in agent_base_ids) is through_agent]
        base_codes = {source.base_code for source in files}
        segment_ids = sorted({citation.segment_id for citation in citations if citation.base in base_codes})
        for start in range(0, max(len(files), len(segment_ids)), _BATCH_SIZE):
            request = RecheckRequest(
                bases=[agent_base_ids.get(code, code) for code in base_codes],
                through_agent=through_agent,
                agent=scope.agent_scope,
                file_ids=[source.id for source in files[start : start + _BATCH_SIZE]],
                segment_ids=segment_ids[start : start + _BATCH_SIZE],
            )
            result = await answer_context.caller_context.send_request(RECHECK, request)
            readable_ids = set(result.readable_file_ids)
            access.readable_sources |= {source for source in files if source.id in readable_ids}
            access.passage_texts |= {(hit.file_id, hit.segment_id): hit.text for hit in result.hits}
    for citation in citations:
        key = (citation.file_id, citation.segment_id)
        is_readable = Source(citation.kind, citation.file_id, citation.base) in access.readable_sources
        if citation.sql and is_readable and key not in access.passage_texts:
            query = SignedTableQuery(
                bases=[agent_base_ids.get(citation.base, citation.base)],
                through_agent=citation.base in agent_base_ids,
                agent=scope.agent_scope,
                file_id=citation.file_id,
                sql=citation.sql,
            )
            access.passage_texts[key] = await reload_table_citation(answer_context, query)
    return access
