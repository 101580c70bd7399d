"""Translates a Dify retrieval request into a search."""

from citewell_common.context import CallerContext
from citewell_contracts.control import integrations as api
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.search import SEARCH_BY_COMPARISONS, ComparisonSearchRequest
from citewell_contracts.problems import InvalidRequest
from citewell_control.integrations.dify.conditions import to_comparison_group


async def retrieve_records(context: CallerContext, request: api.DifyRetrieval) -> api.DifyRecords:
    if not request.knowledge_id and not request.query:  # A connection test.
        return api.DifyRecords(records=[])
    if not request.knowledge_id or not request.query:
        raise InvalidRequest("Send `query`, and a knowledge base's code as `knowledge_id`.")
    search_request = ComparisonSearchRequest(
        bases=[request.knowledge_id],
        query=request.query,
        top_k=request.retrieval_setting.top_k,
        # Dify sends 0 if no threshold is set, which must not disable the knowledge base's relevance threshold.
        min_relevance=request.retrieval_setting.score_threshold or None,
        comparison_group=to_comparison_group(request.metadata_condition),
    )
    result = await context.send_request(SEARCH_BY_COMPARISONS, search_request)
    return api.DifyRecords(records=[_to_record(hit, result.partial) for hit in result.hits])


def _to_record(hit: Hit, is_partial: bool) -> api.DifyRecord:
    source_fields = hit.model_dump(mode="json", include={"file_id", "file_revision", "source_uri", "locator"})
    metadata = {
        "path": hit.file_name,
        "description": hit.format_location(),
        "document_id": hit.file_id,
        "partial": is_partial,
    }
    return api.DifyRecord(
        content=hit.text, score=hit.score, title=hit.file_name, metadata=metadata | source_fields
    )
