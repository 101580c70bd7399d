"""Returns the summaries of a conversation as signed evidence."""

from citewell_common.context import CallerContext
from citewell_contracts.knowledge import summaries as api
from citewell_contracts.knowledge.passages import Hit, Outcome
from citewell_contracts.knowledge.search import Lanes, SignedResult
from citewell_knowledge.retrieval.engine import Query, RetrievalResult, search_corpora
from citewell_knowledge.retrieval.file_details import FileDetails
from citewell_knowledge.retrieval.ranking import SKIPPED_LANE
from citewell_knowledge.search.evidence import create_evidence_signer
from citewell_knowledge.search.responses import to_hit_response
from citewell_knowledge.summaries import repository

# Lower than a knowledge base's default, because all summaries of a conversation are on its topic, and they
# paraphrase the words of a query.
_DEFAULT_MIN_RELEVANCE = 0.3
_HIT_FILE = FileDetails("Conversation summary")


def _sign_hits(context: CallerContext, query: str, hits: list[Hit]) -> tuple[Outcome, str]:
    outcome = Outcome.EVIDENCE if hits else Outcome.NO_EVIDENCE
    signer = context.app.get_singleton(create_evidence_signer)
    return outcome, signer.sign_hits(context.caller.principal, query, outcome, hits)


async def search_summaries(context: CallerContext, request: api.SearchSummaries) -> SignedResult:
    """Search the caller's summaries whose ids are in `request.ids`."""
    async with context.db.begin_snapshot() as session:
        corpus_id = await repository.find_corpus_id(session, context.caller.principal, request)
    result = RetrievalResult([], Lanes(keyword=SKIPPED_LANE, vector=SKIPPED_LANE, rerank=SKIPPED_LANE))
    if corpus_id:
        min_relevance = _DEFAULT_MIN_RELEVANCE if request.min_relevance is None else request.min_relevance
        query = Query(request.query, request.top_k or 10, request.mode or "hybrid", min_relevance)
        result = await search_corpora(context.app, context.caller, {corpus_id: request.ids}, query)
    hits = [
        to_hit_response(segment, "", _HIT_FILE, segment.score, segment.matched_text)
        for segment in result.hits
    ]
    outcome, evidence = _sign_hits(context, request.query, hits)
    return SignedResult(
        outcome=outcome, partial=result.partial, lanes=result.lanes, hits=hits, evidence=evidence
    )


async def read_segments(context: CallerContext, request: api.AmongSummaries) -> api.SignedPassages:
    """Return all live segments of the caller's summaries whose ids are in `request.ids`."""
    async with context.db.begin_snapshot() as session:
        segments = await repository.list_live_segments(session, context.caller.principal, request)
    hits = [to_hit_response(segment, "", _HIT_FILE, 0) for segment in segments]
    _, evidence = _sign_hits(context, request.conversation_id, hits)
    return api.SignedPassages(passages=hits, evidence=evidence)
