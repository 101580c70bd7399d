"""HTTP handlers for compactions."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.runtime import conversations as api
from citewell_contracts.wire import Page
from citewell_runtime.conversations.compaction import repository, service, summarization
from citewell_runtime.conversations.repository import get_conversation

router = Router()


@router.handle_operation(api.POST_COMPACTION_EVENT)
async def post_event(context: RequestContext, request: api.CompactionEvent) -> api.CompactionView:
    async with context.db.begin_transaction() as session:
        return api.CompactionView.model_validate(await service.apply_event(session, context.caller, request))


@router.handle_operation(api.COMPACT_CONVERSATION)
async def compact_conversation(context: RequestContext, request: api.InConversation) -> api.CompactionView:
    compaction = await summarization.compact_conversation(context, request.conversation_id)
    return api.CompactionView.model_validate(compaction)


@router.handle_operation(api.LIST_COMPACTIONS)
async def list_compactions(
    context: RequestContext, request: api.PageOfConversation
) -> Page[api.CompactionView]:
    async with context.db.begin_snapshot() as session:
        conversation = await get_conversation(session, context.caller.principal, request.conversation_id)
        return await repository.list_compactions(session, conversation, request)


@router.handle_operation(api.RETRY_COMPACTION)
async def retry_compaction(context: RequestContext, request: api.OfCompaction) -> api.CompactionView:
    async with context.db.begin_transaction() as session:
        compaction = await service.retry_compaction(session, context.caller, request)
    # The chat model failed, so there is no summary to store. A new compaction writes one.
    if compaction.state == api.CompactionState.ABORTED and compaction.error:
        compaction = await summarization.compact_conversation(context, request.conversation_id)
    return api.CompactionView.model_validate(compaction)
