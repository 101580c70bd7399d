"""The nodes that retrieve passages for `run.query` and register them as citations."""

from citewell_contracts.knowledge.summaries import SummaryQuery
from citewell_contracts.runtime.answers import SourceKind
from citewell_contracts.runtime.workflows import RecallMemoryNode, ResolveRecordsNode, RetrieveNode
from citewell_runtime.conversations.summaries.service import find_readable_summaries
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.resolvers.records import RecordFinder
from citewell_runtime.sources.memories import recall_memories
from citewell_runtime.sources.records import build_record_hit
from citewell_runtime.sources.summaries import register_summary_hit, search_summaries
from citewell_runtime.workflow.nodes.model_retrieval import retrieve_model_passages
from citewell_runtime.workflow.nodes.passage_selection import select_file_passages

_SUMMARY_TOP_K = 3


async def run_retrieve_node(run: WorkflowRun, node: RetrieveNode) -> None:
    """Search the knowledge bases and, if `node.summaries` is true, the conversation's summaries."""
    if run.chat_model:
        await retrieve_model_passages(run, node, run.chat_model)
    else:
        await select_file_passages(run, node)
    if node.summaries and run.conversation_id and (summaries := await find_readable_summaries(run)):
        query = SummaryQuery(
            conversation_id=run.conversation_id,
            query=run.query,
            top_k=_SUMMARY_TOP_K,
            mode=node.mode,
            min_relevance=node.min_relevance,
        )
        for hit in (await search_summaries(run, query, summaries)).hits:
            register_summary_hit(run, hit, summaries)


async def run_recall_memory_node(run: WorkflowRun, node: RecallMemoryNode) -> None:
    """Recall the caller's personal memories."""
    await recall_memories(run, run.query, node.top_k, is_extractive=not run.has_chat_model)


async def run_resolve_records_node(run: WorkflowRun, node: ResolveRecordsNode) -> None:
    """Search `node.indexes` for the business records that their resolvers allow the caller to read."""
    finder = await RecordFinder.create_for_caller(run.caller_context, through_agent=True)
    result = await finder.search_records(node.indexes, run.query, node)
    run.citation_registry.is_partial |= result.partial
    for record in result.items:
        citation = run.citation_registry.register_hit(build_record_hit(record), SourceKind.RECORD)
        citation.newer_than_index = record.newer_than_index
