"""Internal HTTP handlers for Control's reports."""

from citewell_common import reports
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts import reports as api
from citewell_contracts.knowledge.grants import REPORT_ACCESS, AccessReport, ResolvedAccessQuestion
from citewell_contracts.wire import ById, Nothing, Page
from citewell_knowledge.knowledge_bases.authorization import get_authorized_knowledge_base
from citewell_knowledge.reports import access, repository

router = Router()


@router.handle_operation(api.FIND_NAMES)
async def find_names(context: RequestContext, request: api.NameQuery) -> Page[api.NamedResource]:
    async with context.db.begin_snapshot() as session:
        sources = repository.list_name_sources(context.caller.tenant_id)
        return Page(items=await reports.find_names(session, sources, request))


@router.handle_operation(api.LIST_SERVICE_FAILURES)
async def list_failures(context: RequestContext, request: Nothing) -> Page[api.ReportedFailure]:
    async with context.db.begin_snapshot() as session:
        return Page(items=await repository.list_failures(session, context.caller))


@router.handle_operation(api.FIND_DEPENDENTS)
async def find_dependents(context: RequestContext, request: ById) -> api.ModelDependents:
    async with context.db.begin_snapshot() as session:
        return await repository.find_dependents(session, context.caller, request.id)


@router.handle_operation(REPORT_ACCESS)
async def report_access(context: RequestContext, request: ResolvedAccessQuestion) -> AccessReport:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return await access.report_access(session, context.caller, knowledge_base, request)
