"""HTTP handlers for form uploads, pasted text and resumable uploads."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import uploads as api
from citewell_contracts.knowledge.bases import InBase
from citewell_contracts.knowledge.files import FileView, PageInBase
from citewell_contracts.wire import Nothing, Page
from citewell_knowledge.ingestion.refusals import list_refusals
from citewell_knowledge.ingestion.service import ingest_text
from citewell_knowledge.ingestion.uploads import service
from citewell_knowledge.ingestion.uploads.bundles import ingest_bundle
from citewell_knowledge.knowledge_bases.authorization import build_scope
from citewell_knowledge.models.uploads import ResumableUpload

router = Router()
router.handle_operation(api.PASTE_TEXT)(ingest_text)


def _to_response(upload: ResumableUpload) -> api.UploadView:
    return api.UploadView(
        id=upload.id,
        name=upload.name,
        size=upload.size,
        received=upload.received,
        next_part=upload.next_part_number,
        expires_at=upload.expires_at,
    )


@router.handle_operation(api.STORE_FILES)
async def store_files(context: RequestContext, request: InBase) -> api.UploadOutcomes:
    assert context.upload is not None
    return api.UploadOutcomes(items=await ingest_bundle(context, request.kb_code, context.upload.path))


@router.handle_operation(api.BEGIN_UPLOAD)
async def begin_upload(context: RequestContext, request: api.BeginUpload) -> api.UploadView:
    return _to_response(await service.begin_upload(build_scope(context, request.kb_code), request))


@router.handle_operation(api.LIST_REFUSED_UPLOADS)
async def list_refused_uploads(context: RequestContext, request: PageInBase) -> Page[api.RefusedUploadView]:
    async with context.db.begin_snapshot() as session:
        return await list_refusals(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.GET_UPLOAD)
async def get_upload(context: RequestContext, request: api.InUpload) -> api.UploadView:
    async with context.db.begin_snapshot() as session:
        return _to_response(
            await service.get_upload(session, build_scope(context, request.kb_code), request.id)
        )


@router.handle_operation(api.SEND_PART)
async def add_part(context: RequestContext, request: api.SendPart) -> api.UploadView:
    assert context.upload is not None
    return _to_response(
        await service.add_part(build_scope(context, request.kb_code), request, context.upload)
    )


@router.handle_operation(api.COMPLETE_UPLOAD)
async def complete_upload(context: RequestContext, request: api.CompleteUpload) -> FileView:
    return await service.complete_upload(build_scope(context, request.kb_code), request)


@router.handle_operation(api.ABORT_UPLOAD)
async def abort_upload(context: RequestContext, request: api.InUpload) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.abort_upload(session, build_scope(context, request.kb_code), request.id)
    return Nothing()
