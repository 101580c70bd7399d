"""HTTP handlers that list, change, delete and restore files."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import files as api
from citewell_contracts.knowledge.bases import InBase
from citewell_contracts.wire import Nothing, Page
from citewell_knowledge.files import bulk, listing, service
from citewell_knowledge.files.authorization import get_authorized_file
from citewell_knowledge.knowledge_bases.authorization import build_scope

router = Router()


@router.handle_operation(api.LIST_FILES)
async def list_files(context: RequestContext, request: api.ListFiles) -> Page[api.FileView]:
    async with context.db.begin_snapshot() as session:
        return await listing.list_files(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.LIST_FOLDERS)
async def list_folders(context: RequestContext, request: api.ListFolders) -> Page[api.FolderView]:
    async with context.db.begin_snapshot() as session:
        return await listing.list_folders(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.COUNT_FILES)
async def count_files(context: RequestContext, request: InBase) -> api.FileCounts:
    async with context.db.begin_snapshot() as session:
        return await listing.count_files(session, build_scope(context, request.kb_code))


@router.handle_operation(api.GET_FILE)
async def get_file(context: RequestContext, request: api.InFile) -> api.FileView:
    async with context.db.begin_snapshot() as session:
        authorized_file = await get_authorized_file(
            session, build_scope(context, request.kb_code), request.id, reads_content=False
        )
        return await authorized_file.build_response()


@router.handle_operation(api.CHANGE_FILE)
async def update_file(context: RequestContext, request: api.ChangeFile) -> api.ChangedFile:
    async with context.db.begin_transaction() as session:
        return await service.update_file(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.DELETE_FILE)
async def delete_file(context: RequestContext, request: api.InFile) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_file(session, build_scope(context, request.kb_code), request.id)
    return Nothing()


@router.handle_operation(api.RESTORE_FILE)
async def restore_file(context: RequestContext, request: api.InFile) -> api.FileView:
    async with context.db.begin_transaction() as session:
        return await service.restore_file(session, build_scope(context, request.kb_code), request.id)


@router.handle_operation(api.PURGE_FILE)
async def purge_file(context: RequestContext, request: api.InFile) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.purge_file(session, build_scope(context, request.kb_code), request.id)
    return Nothing()


@router.handle_operation(api.REPARSE_FILE)
async def reparse_file(context: RequestContext, request: api.Reparse) -> api.FileView:
    async with context.db.begin_transaction() as session:
        return await service.reparse_file(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.PREVIEW_FILE_ACTION)
async def preview_bulk_action(context: RequestContext, request: api.BulkAction) -> api.BulkPreview:
    async with context.db.begin_snapshot() as session:
        return await bulk.preview_bulk_action(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.ACT_ON_FILES)
async def apply_bulk_action(context: RequestContext, request: api.BulkAction) -> api.BulkResult:
    return await bulk.apply_bulk_action(build_scope(context, request.kb_code), request)
