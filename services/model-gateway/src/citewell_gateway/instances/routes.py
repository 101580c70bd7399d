"""HTTP handlers for model instances."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.gateway import instances
from citewell_contracts.gateway.inference import (
    DESCRIBE_INSTANCE,
    GET_CHAT_LIMITS,
    ChatLimits,
    InstanceDescription,
)
from citewell_contracts.gateway.instances import (
    InstanceView,
    ListInstances,
    MoveInstance,
    NewInstance,
    Probe,
    SaveInstance,
)
from citewell_contracts.wire import ById, Nothing, Page
from citewell_gateway.instances import service
from citewell_gateway.instances.responses import to_instance_response

router = Router()


@router.handle_operation(instances.CREATE_INSTANCE)
async def create_instance(context: RequestContext, request: NewInstance) -> InstanceView:
    async with context.db.begin_transaction() as session:
        instance = await service.create_instance(session, context.caller.tenant_id, request)
    return to_instance_response(instance)


@router.handle_operation(instances.LIST_INSTANCES)
async def list_instances(context: RequestContext, request: ListInstances) -> Page[InstanceView]:
    return await service.list_instances(context, request)


@router.handle_operation(instances.GET_INSTANCE)
async def get_instance(context: RequestContext, request: ById) -> InstanceView:
    return await service.get_instance(context, request.id)


@router.handle_operation(DESCRIBE_INSTANCE)
async def describe_instance(context: RequestContext, request: ById) -> InstanceDescription:
    return InstanceDescription.model_validate((await service.get_instance(context, request.id)).model_dump())


@router.handle_operation(GET_CHAT_LIMITS)
async def get_chat_limits(context: RequestContext, request: ById) -> ChatLimits:
    return await service.get_chat_limits(context, request.id)


@router.handle_operation(instances.SAVE_INSTANCE)
async def update_instance(context: RequestContext, request: SaveInstance) -> InstanceView:
    async with context.db.begin_transaction() as session:
        instance = await service.update_instance(session, context.caller, request)
    return to_instance_response(instance)


@router.handle_operation(instances.MOVE_INSTANCE)
async def move_instance(context: RequestContext, request: MoveInstance) -> InstanceView:
    async with context.db.begin_transaction() as session:
        instance = await service.move_instance(session, context.caller, request)
    return to_instance_response(instance)


@router.handle_operation(instances.DELETE_INSTANCE)
async def delete_instance(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_instance(session, context.caller, request.id)
    return Nothing()


@router.handle_operation(instances.PROBE_INSTANCE)
async def probe_instance(context: RequestContext, request: ById) -> Probe:
    return await service.probe_instance(context, request.id)
