"""Finds the candidate references that Runtime sends to a resolver."""

from collections.abc import Mapping, Sequence

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import AccessScope, Caller, Role
from citewell_contracts.business import group_audience, user_audience
from citewell_contracts.knowledge import business as api
from citewell_knowledge.business_indexes import repository
from citewell_knowledge.business_indexes.service import build_index_not_found_error
from citewell_knowledge.retrieval.engine import Query, search_corpora


async def search_references(context: CallerContext, request: api.FindReferences) -> api.Candidates:
    """Search `request.indexes`, and return one candidate per reference with the score of its best segment."""
    caller = context.caller
    async with context.db.begin_snapshot() as session:
        visible_ids = await repository.filter_index_ids(
            session, _get_index_scope(caller, request), request.indexes
        )
        if visible_ids != set(request.indexes):
            raise build_index_not_found_error()
        reference_ids_by_index = {
            index_id: await _resolve_allowed_reference_ids(session, caller, request, index_id)
            for index_id in request.indexes
        }
    query = Query(request.query, top_k=request.limit, min_relevance=request.min_relevance)
    retrieval = await search_corpora(context.app, caller, reference_ids_by_index, query)
    scores_by_id: dict[str, float] = {}
    for hit in retrieval.hits:
        scores_by_id.setdefault(hit.source_id, hit.score)
    return api.Candidates(
        items=await _load_candidates(context, request, scores_by_id), partial=retrieval.partial
    )


async def get_references(context: CallerContext, request: api.LookUpReferences) -> api.Candidates:
    """Return those of `request.ids` that are still candidates for the caller, with a score of 0."""
    return api.Candidates(items=await _load_candidates(context, request, dict.fromkeys(request.ids, 0)))


def _get_index_scope(caller: Caller, request: api.Asker) -> AccessScope:
    if request.through_agent:
        return AccessScope(caller.tenant_id, whole_tenant=True)
    return caller.get_access_scope(Role.VIEWER)


def _get_audience_keys(caller: Caller, request: api.Asker) -> list[str] | None:
    """Return the audience entries that match the asker's identities and groups, or None to match all."""
    if request.ignore_audiences:
        return None
    principal = request.customer or caller.principal
    return [
        *(user_audience(identity.domain, identity.subject) for identity in request.identities),
        user_audience(principal.domain, principal.subject),
        *(group_audience(principal.domain, group) for group in (request.customer or caller).groups),
    ]


async def _resolve_allowed_reference_ids(
    session: AsyncSession, caller: Caller, request: api.FindReferences, index_id: str
) -> Sequence[str] | None:
    """Apply the audiences and `request.metadata`. Return None if all references in the index are allowed."""
    if not request.metadata and not await repository.has_restricted_references(session, index_id):
        return None
    audience_keys = _get_audience_keys(caller, request)
    return await repository.list_visible_reference_ids(session, index_id, audience_keys, request.metadata)


async def _load_candidates(
    context: CallerContext, request: api.Asker, scores_by_id: Mapping[str, float]
) -> list[api.Candidate]:
    """Load the references in the order of `scores_by_id`, checking again that each exists and is visible."""
    scope, audience_keys = (
        _get_index_scope(context.caller, request),
        _get_audience_keys(context.caller, request),
    )
    async with context.db.begin_snapshot() as session:
        rows = await repository.find_visible_references(session, scope, audience_keys, scores_by_id)
        candidates_by_id = {
            reference.id: api.Candidate(
                **vars(reference), ownership=index.ownership, score=scores_by_id[reference.id]
            )
            for reference, index in rows
        }
    return [
        candidates_by_id[reference_id] for reference_id in scores_by_id if reference_id in candidates_by_id
    ]
