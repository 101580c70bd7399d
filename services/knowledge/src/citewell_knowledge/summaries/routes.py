"""HTTP handlers for conversation summaries, which Runtime calls."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import summaries as api
from citewell_contracts.knowledge.summaries import ConversationReference, ListStoredSummaries
from citewell_contracts.problems import UnderHold
from citewell_contracts.wire import Nothing, Page
from citewell_knowledge.models.summaries import SummaryCorpus
from citewell_knowledge.summaries import search, service

router = Router()
router.handle_operation(api.RETRIEVE_SUMMARIES)(search.search_summaries)
router.handle_operation(api.READ_SUMMARY_PASSAGES)(search.read_segments)


@router.handle_operation(api.STORE_SUMMARY)
async def store_summary(context: RequestContext, request: api.NewSummary) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.store_summary(session, context.caller, request)
    return Nothing()


@router.handle_operation(api.LIST_STORED_SUMMARIES)
async def list_summaries(context: RequestContext, request: ListStoredSummaries) -> Page[api.SummaryView]:
    async with context.db.begin_snapshot() as session:
        return await service.list_summaries(session, context.caller.principal, request)


@router.handle_operation(api.GET_STORED_SUMMARY)
async def get_summary(context: RequestContext, request: api.OfSummary) -> api.SummaryView:
    async with context.db.begin_snapshot() as session:
        return await service.get_summary(session, context.caller.principal, request)


@router.handle_operation(api.LIST_STORED_REVISIONS)
async def list_revisions(context: RequestContext, request: api.PageOfSummary) -> Page[api.SummaryRevision]:
    async with context.db.begin_snapshot() as session:
        return await service.list_revisions(session, context.caller.principal, request)


@router.handle_operation(api.EDIT_STORED_SUMMARY)
async def edit_summary(context: RequestContext, request: api.EditSummary) -> api.SummaryView:
    async with context.db.begin_transaction() as session:
        return await service.edit_summary(session, context.caller, request)


@router.handle_operation(api.ROLL_BACK_STORED_SUMMARY)
async def roll_back_summary(context: RequestContext, request: api.RollBackSummary) -> api.SummaryView:
    async with context.db.begin_transaction() as session:
        return await service.roll_back_summary(session, context.caller, request)


@router.handle_operation(api.DELETE_STORED_SUMMARY)
async def delete_summary(context: RequestContext, request: api.OfSummary) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_summary(session, context.caller.principal, request)
    return Nothing()


@router.handle_operation(api.RESTORE_STORED_SUMMARY)
async def restore_summary(context: RequestContext, request: api.OfSummary) -> api.SummaryView:
    async with context.db.begin_transaction() as session:
        return await service.restore_summary(session, context.caller, request)


@router.handle_operation(api.PURGE_STORED_SUMMARY)
async def purge_summary(context: RequestContext, request: api.OfSummary) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.purge_summary(session, context, request)
    return Nothing()


@router.handle_operation(api.DROP_SUMMARIES)
async def drop_summaries(context: RequestContext, request: ConversationReference) -> Nothing:
    """Purge the summaries of a purged conversation. Runtime retries until none is held."""
    async with context.db.begin_transaction() as session:
        counts = await service.purge_conversations(
            context.app, session, SummaryCorpus.conversation_id == request.conversation_id
        )
    # Raised after the commit, so that the summaries that are not held stay purged.
    if counts.held:
        raise UnderHold(f"A hold applies to {counts.held} of this conversation's summaries.")
    return Nothing()
