"""HTTP handlers for the revisions, text, segments and original of a file, and for reading sources."""

from urllib.parse import quote

from starlette.responses import Response

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_common.http.streaming import StreamResponse
from citewell_contracts.knowledge import revisions as api
from citewell_contracts.knowledge import sources as sources_api
from citewell_contracts.knowledge.files import FileView, InFile
from citewell_contracts.wire import Page
from citewell_knowledge.knowledge_bases.authorization import build_scope
from citewell_knowledge.revisions import editing, originals, segments, service, sources
from citewell_knowledge.search.authorization import KnowledgeBaseSelection
from citewell_knowledge.storage.blobs import BlobStore

router = Router()
router.handle_operation(sources_api.READ_SOURCE)(sources.read_source)


@router.handle_operation(sources_api.READ_SOURCE_THROUGH_AGENT)
async def read_source_through_agent(
    context: RequestContext, request: sources_api.ReadSourceThroughAgent
) -> sources_api.SignedSourcePage:
    knowledge_bases = await KnowledgeBaseSelection(
        context, request.base_ids, True, request.agent
    ).list_visible()
    base_ids = [knowledge_base.corpus.id for knowledge_base in knowledge_bases]
    return await sources.read_signed_source(context, base_ids, request)


@router.handle_operation(api.LIST_REVISIONS)
async def list_revisions(context: RequestContext, request: api.PageInFile) -> Page[api.RevisionView]:
    async with context.db.begin_snapshot() as session:
        return await service.list_revisions(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.COMPARE_REVISIONS)
async def compare_revisions(context: RequestContext, request: api.Compare) -> api.Comparison:
    return await service.compare_revisions(build_scope(context, request.kb_code), request)


@router.handle_operation(api.ROLL_BACK_FILE)
async def roll_back_file(context: RequestContext, request: api.RollBack) -> FileView:
    async with context.db.begin_transaction() as session:
        return await service.roll_back_file(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.READ_TEXT)
async def read_text(context: RequestContext, request: api.ReadText) -> api.TextPage:
    return await service.read_text(build_scope(context, request.kb_code), request)


@router.handle_operation(api.EDIT_TEXT)
async def edit_text(context: RequestContext, request: api.EditText) -> FileView:
    return await editing.edit_text(build_scope(context, request.kb_code), request)


@router.handle_operation(api.LIST_SEGMENTS)
async def list_segments(context: RequestContext, request: api.PageInFile) -> Page[api.SegmentView]:
    async with context.db.begin_snapshot() as session:
        return await segments.list_segments(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.EDIT_SEGMENT)
async def edit_segment(context: RequestContext, request: api.EditSegment) -> FileView:
    return await editing.edit_segment(build_scope(context, request.kb_code), request)


@router.handle_operation(api.ENABLE_SEGMENT)
async def set_segment_enabled(context: RequestContext, request: api.EnableSegment) -> api.SegmentView:
    async with context.db.begin_transaction() as session:
        return await segments.set_segment_enabled(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.GET_READ_ACCESS)
async def get_read_access(context: RequestContext, request: InFile) -> api.ReadAccess:
    async with context.db.begin_snapshot() as session:
        return await originals.get_read_access(session, build_scope(context, request.kb_code), request.id)


@router.handle_operation(api.DOWNLOAD_FILE)
async def download_original(context: RequestContext, request: api.AtRevision) -> Response:
    async with context.db.begin_snapshot() as session:
        download = await originals.get_download(session, build_scope(context, request.kb_code), request)
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(download.file_name, safe='')}",
        "content-length": str(download.blob.size),
        "etag": f'"{download.sha256}"',
    }
    # With the file's real media type, a browser could render uploaded HTML in this site's origin.
    return StreamResponse(
        context.app.get_singleton(BlobStore).stream_content(download.blob),
        "application/octet-stream",
        headers,
    )


@router.handle_operation(api.RENDER_PAGE)
async def render_page(context: RequestContext, request: api.PageImage) -> Response:
    image = await originals.render_page(build_scope(context, request.kb_code), request)
    return Response(image, media_type="image/png")
