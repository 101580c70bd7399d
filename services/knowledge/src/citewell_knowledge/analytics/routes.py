"""HTTP handlers for hit reports and answer ratings."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import hits as api
from citewell_contracts.wire import Nothing, Page
from citewell_knowledge.analytics import repository, service
from citewell_knowledge.knowledge_bases.authorization import get_authorized_knowledge_base

router = Router()


@router.handle_operation(api.HIT_SUMMARY)
async def summarize_hits(context: RequestContext, request: api.InPeriod) -> api.HitSummary:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return await service.summarize_hits(session, knowledge_base, request.days)


@router.handle_operation(api.LIST_SEGMENT_HITS)
async def list_segment_hits(context: RequestContext, request: api.ListSegmentHits) -> Page[api.SegmentHits]:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return await repository.list_segment_hits(session, knowledge_base, request)


@router.handle_operation(api.LIST_UNHIT_FILES)
async def list_unhit_files(context: RequestContext, request: api.PagedPeriod) -> Page[api.UnhitFile]:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return await repository.list_unhit_files(session, knowledge_base, request)


@router.handle_operation(api.LIST_QUESTIONS)
async def list_questions(context: RequestContext, request: api.ListQuestions) -> Page[api.AskedQuestion]:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return await repository.list_questions(session, knowledge_base, request)


@router.handle_operation(api.RECORD_RATING)
async def record_rating(context: RequestContext, request: api.RecordRating) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.record_rating(session, context.caller, request)
    return Nothing()
