"""HTTP handlers for knowledge bases, their settings and their index health."""

from functools import partial

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.access import Role
from citewell_contracts.knowledge import bases as api
from citewell_contracts.knowledge.upkeep import GET_INDEX_HEALTH, REBUILD_INDEX, IndexHealth
from citewell_contracts.wire import Nothing, Page
from citewell_knowledge.knowledge_bases import repository, service, settings
from citewell_knowledge.knowledge_bases.authorization import build_scope, get_authorized_knowledge_base
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

router = Router()


def _build_response(context: RequestContext, knowledge_base: KnowledgeBase) -> api.BaseView:
    """Convert `knowledge_base` to its response, and report its ownership to Control."""
    current_settings, ownership = knowledge_base.settings, knowledge_base.ownership
    context.report_ownership(ownership)
    return api.BaseView(
        id=knowledge_base.id,
        code=knowledge_base.code,
        name=current_settings.name,
        description=current_settings.description,
        access_mode=current_settings.access_mode,
        status=api.BaseStatus(knowledge_base.status),
        ownership=ownership,
        role=context.caller.get_highest_role(ownership),
        revision=knowledge_base.revision,
        chat_instance_id=current_settings.chat_instance_id,
        moved_at=knowledge_base.moved_at,
        created_at=knowledge_base.created_at,
    )


@router.handle_operation(api.CREATE_BASE)
async def create_knowledge_base(context: RequestContext, request: api.NewBase) -> api.BaseView:
    return _build_response(context, await service.create_knowledge_base(context, request))


@router.handle_operation(api.LIST_BASES)
async def list_knowledge_bases(context: RequestContext, request: api.ListBases) -> Page[api.BaseView]:
    scope = context.caller.get_access_scope(Role.VIEWER)
    async with context.db.begin_snapshot() as session:
        return await repository.list_knowledge_bases(
            session, scope, request, partial(_build_response, context)
        )


router.handle_operation(api.FIND_BASES)(list_knowledge_bases)


@router.handle_operation(api.GET_BASE)
async def get_knowledge_base(context: RequestContext, request: api.InBase) -> api.BaseView:
    async with context.db.begin_snapshot() as session:
        return _build_response(
            context, await get_authorized_knowledge_base(session, context, request.kb_code)
        )


@router.handle_operation(api.LIST_BASE_RETENTION)
async def list_retention_periods(context: RequestContext, request: api.InBase) -> Page[api.RetentionPeriods]:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return Page(items=await repository.list_retention_periods(session, knowledge_base.id))


@router.handle_operation(api.DELETE_BASE)
async def delete_knowledge_base(context: RequestContext, request: api.InBase) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_knowledge_base(session, build_scope(context, request.kb_code))
    return Nothing()


@router.handle_operation(api.MOVE_BASE)
async def move_knowledge_base(context: RequestContext, request: api.MoveBase) -> api.BaseView:
    scope = build_scope(context, request.kb_code)
    async with context.db.begin_transaction() as session:
        return _build_response(context, await service.move_knowledge_base(session, scope, request))


@router.handle_operation(api.SET_BASE_STATUS)
async def set_status(context: RequestContext, request: api.SetBaseStatus) -> api.BaseView:
    scope = build_scope(context, request.kb_code)
    async with context.db.begin_transaction() as session:
        return _build_response(context, await service.set_status(session, scope, request.status))


@router.handle_operation(api.GET_SETTINGS)
async def get_settings(context: RequestContext, request: api.InBase) -> api.SettingsContext:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return await settings.get_settings_context(session, knowledge_base)


@router.handle_operation(api.SAVE_SETTINGS)
async def save_settings(context: RequestContext, request: api.SaveSettings) -> api.SettingsContext:
    return await settings.save_settings(build_scope(context, request.kb_code), request)


@router.handle_operation(GET_INDEX_HEALTH)
async def get_index_health(context: RequestContext, request: api.InBase) -> IndexHealth:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return await service.get_index_health(session, knowledge_base.id)


@router.handle_operation(REBUILD_INDEX)
async def rebuild_index(context: RequestContext, request: api.InBase) -> IndexHealth:
    async with context.db.begin_transaction() as session:
        return await service.rebuild_index(session, build_scope(context, request.kb_code))
