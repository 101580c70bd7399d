"""HTTP handlers for RAG queries and questions to agents, each with a streamed variant."""

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.runtime.agents import ASK_AGENT, STREAM_AGENT, AskAgent
from citewell_contracts.runtime.answers import RAG_QUERY, RAG_STREAM, Answer, RagQuery
from citewell_runtime.chat import service
from citewell_runtime.generation.streaming import collect_answer
from citewell_runtime.sources.evidence import create_evidence_verifier

router = Router()


@router.register_startup_hook
async def validate_evidence_keys(app: AppContext) -> None:
    """Fail at startup, instead of on the first question, if the evidence public keys are missing or invalid."""
    app.get_singleton(create_evidence_verifier)


@router.handle_operation(RAG_QUERY)
async def query_knowledge_bases(context: RequestContext, request: RagQuery) -> Answer:
    return await collect_answer(service.stream_rag_answer(context, request, is_streamed=False))


@router.handle_operation(ASK_AGENT)
async def ask_agent(context: RequestContext, request: AskAgent) -> Answer:
    return await collect_answer(service.stream_agent_answer(context, request, is_streamed=False))


router.handle_operation(RAG_STREAM)(service.stream_rag_answer)
router.handle_operation(STREAM_AGENT)(service.stream_agent_answer)
