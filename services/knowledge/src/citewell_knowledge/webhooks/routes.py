"""HTTP handlers for webhooks and their deliveries."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import webhooks as api
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_knowledge.webhooks import service

router = Router()
router.handle_operation(api.CREATE_WEBHOOK)(service.create_webhook)
router.handle_operation(api.ROTATE_WEBHOOK_SECRET)(service.rotate_secret)


@router.handle_operation(api.LIST_WEBHOOKS)
async def list_webhooks(context: RequestContext, request: PageRequest) -> Page[api.WebhookView]:
    async with context.db.begin_snapshot() as session:
        return await service.list_webhooks(session, context.caller, request)


@router.handle_operation(api.GET_WEBHOOK)
async def get_webhook(context: RequestContext, request: ById) -> api.WebhookView:
    async with context.db.begin_snapshot() as session:
        return api.WebhookView.model_validate(await service.get_webhook(session, context.caller, request.id))


@router.handle_operation(api.CHANGE_WEBHOOK)
async def update_webhook(context: RequestContext, request: api.ChangeWebhook) -> api.WebhookView:
    return api.WebhookView.model_validate(await service.update_webhook(context, request))


@router.handle_operation(api.DELETE_WEBHOOK)
async def delete_webhook(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_webhook(session, context.caller, request.id)
    return Nothing()


@router.handle_operation(api.TEST_WEBHOOK)
async def send_test_event(context: RequestContext, request: ById) -> api.DeliveryView:
    async with context.db.begin_transaction() as session:
        return api.DeliveryView.model_validate(
            await service.send_test_event(session, context.caller, request.id)
        )


@router.handle_operation(api.LIST_WEBHOOK_DELIVERIES)
async def list_deliveries(context: RequestContext, request: api.ListDeliveries) -> Page[api.DeliveryView]:
    async with context.db.begin_snapshot() as session:
        return await service.list_deliveries(session, context.caller, request)


@router.handle_operation(api.RETRY_WEBHOOK_DELIVERY)
async def retry_delivery(context: RequestContext, request: api.OfDelivery) -> api.DeliveryView:
    async with context.db.begin_transaction() as session:
        return api.DeliveryView.model_validate(await service.retry_delivery(session, context.caller, request))
