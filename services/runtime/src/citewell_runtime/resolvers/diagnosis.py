"""Searches a business index as a chosen customer, and determines why a search finds nothing."""

from citewell_common.context import CallerContext
from citewell_contracts.access import Right, Role
from citewell_contracts.knowledge.business import GET_INDEX
from citewell_contracts.problems import Forbidden
from citewell_contracts.runtime.resolvers import IndexTest, IndexTestResult, NoMatchCause
from citewell_contracts.wire import ById
from citewell_runtime.resolvers.records import RecordFinder


async def run_index_test(context: CallerContext, request: IndexTest) -> IndexTestResult:
    """Search `request.id` as `request.customer`, or as the caller, who must be an admin of the index."""
    caller = context.caller
    index = await context.send_request(GET_INDEX, ById(id=request.id))
    caller.require_role(Role.ADMIN, index.ownership)
    context.report_ownership(index.ownership)
    # A holder of this right can already sign a token for any user of an application.
    if request.customer and Right.IDENTITY_MANAGE not in caller.rights:
        raise Forbidden("Setting `customer` requires the IDENTITY_MANAGE right. Ask an administrator for it.")
    if not index.references:
        return IndexTestResult(items=[], partial=False, cause=NoMatchCause.INDEX_EMPTY)
    finder = (
        RecordFinder(context, through_agent=False, identities=[], customer=request.customer)
        if request.customer
        else await RecordFinder.create_for_caller(context, through_agent=False)
    )
    candidates = await finder.find_candidates([index.id], request.query, request)
    records = await finder.resolve_candidates(candidates.items, request.top_k)
    error = finder.first_error
    result = IndexTestResult(
        items=records,
        partial=candidates.partial or error is not None,
        candidate_count=len(candidates.items),
        resolver_error=error.detail if error else None,
    )
    if records:
        return result
    if error:
        result.cause = (
            NoMatchCause.RESOLVER_MISSING if finder.has_missing_resolver else NoMatchCause.RESOLVER_FAILED
        )
    elif candidates.items:
        result.cause = NoMatchCause.RESOLVER_DENIED
    elif (await finder.find_candidates([index.id], request.query, request, ignore_audiences=True)).items:
        result.cause = NoMatchCause.NOT_IN_AUDIENCE
    else:
        result.cause = NoMatchCause.SEARCH_INCOMPLETE if candidates.partial else NoMatchCause.NO_MATCH
    return result
