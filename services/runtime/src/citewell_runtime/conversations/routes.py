"""HTTP handlers for conversations and stored answers."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.runtime import conversations as api
from citewell_contracts.runtime.answers import GET_ANSWER, RATE_ANSWER, Answer
from citewell_contracts.runtime.traces import GET_ANSWER_TRACE
from citewell_contracts.wire import ById, Nothing, Page
from citewell_runtime.conversations import repository, service, traces, turns

router = Router()


@router.handle_operation(api.CREATE_CONVERSATION)
async def create_conversation(context: RequestContext, request: api.NewConversation) -> api.ConversationView:
    async with context.db.begin_transaction() as session:
        conversation = await service.create_conversation(session, context.caller, request)
    return api.ConversationView.model_validate(conversation)


@router.handle_operation(api.LIST_CONVERSATIONS)
async def list_conversations(
    context: RequestContext, request: api.ListConversations
) -> Page[api.ConversationView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_conversations(session, context.caller.principal, request)


@router.handle_operation(api.GET_CONVERSATION)
async def get_conversation(context: RequestContext, request: api.InConversation) -> api.ConversationView:
    return api.ConversationView.model_validate(
        await service.load_conversation(context, request.conversation_id)
    )


@router.handle_operation(api.RENAME_CONVERSATION)
async def rename_conversation(
    context: RequestContext, request: api.RenameConversation
) -> api.ConversationView:
    async with context.db.begin_transaction() as session:
        conversation = await service.rename_conversation(
            session, context.caller.principal, request.conversation_id, request.title
        )
    return api.ConversationView.model_validate(conversation)


@router.handle_operation(api.DELETE_CONVERSATION)
async def delete_conversation(context: RequestContext, request: api.InConversation) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_conversation(session, context.caller.principal, request.conversation_id)
    return Nothing()


@router.handle_operation(GET_ANSWER)
async def get_answer(context: RequestContext, request: ById) -> Answer:
    return await turns.get_answer(context, request.id)


router.handle_operation(GET_ANSWER_TRACE)(traces.get_trace)
router.handle_operation(RATE_ANSWER)(turns.rate_answer)
router.handle_operation(api.LIST_TURNS)(turns.list_answers)
