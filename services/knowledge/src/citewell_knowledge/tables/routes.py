"""HTTP handlers for the tables of a file."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import tables as api
from citewell_contracts.knowledge.files import InFile
from citewell_knowledge.knowledge_bases.authorization import build_scope
from citewell_knowledge.tables import service

router = Router()
router.handle_operation(api.PROFILE_TABLES)(service.profile_tables)
router.handle_operation(api.QUERY_TABLES_AS_EVIDENCE)(service.query_tables_as_evidence)


@router.handle_operation(api.LIST_TABLES)
async def list_tables(context: RequestContext, request: InFile) -> api.TableList:
    return await service.list_tables(build_scope(context, request.kb_code), request.id)


@router.handle_operation(api.QUERY_TABLES)
async def query_tables(context: RequestContext, request: api.TableQuery) -> api.TableQueryResult:
    return await service.query_tables(build_scope(context, request.kb_code), request)
