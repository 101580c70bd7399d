"""HTTP handlers for search, signed evidence and duplicate detection."""

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import search as api
from citewell_contracts.knowledge.candidates import READ_NEIGHBORS, RETRIEVE_CANDIDATES
from citewell_contracts.knowledge.duplicates import CHECK_DUPLICATES
from citewell_knowledge.index.local.caches import maintain_snapshots
from citewell_knowledge.index.registry import create_search_backend
from citewell_knowledge.search import service
from citewell_knowledge.search.authorization import KnowledgeBaseSelection
from citewell_knowledge.search.duplicates import check_duplicates
from citewell_knowledge.search.evidence import create_evidence_signer

router = Router()
router.handle_operation(CHECK_DUPLICATES)(check_duplicates)
router.handle_operation(api.RETRIEVE)(service.retrieve_evidence)
router.handle_operation(RETRIEVE_CANDIDATES)(service.retrieve_candidates)
router.handle_operation(READ_NEIGHBORS)(service.read_neighbors)
router.handle_operation(api.RECHECK)(service.recheck_citations)


@router.register_startup_hook
async def load_required_settings(app: AppContext) -> None:
    app.get_singleton(create_search_backend)
    app.get_singleton(create_evidence_signer)


@router.register_startup_hook
async def start_snapshot_maintenance(app: AppContext) -> None:
    app.spawn_task(maintain_snapshots(app))


@router.handle_operation(api.SEARCH)
async def search_knowledge_bases(context: RequestContext, request: api.SearchRequest) -> api.SearchResult:
    return await service.search_knowledge_bases(KnowledgeBaseSelection(context, request.bases), request)


router.handle_operation(api.SEARCH_BY_COMPARISONS)(search_knowledge_bases)
