"""The HTTP handler that reports the health of the parsers."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge.upkeep import GET_PARSER_HEALTH, ParserHealth
from citewell_contracts.wire import Nothing
from citewell_knowledge.ingestion.parsing import SharedParserPool

router = Router()


@router.handle_operation(GET_PARSER_HEALTH)
async def get_parser_health(context: RequestContext, _: Nothing) -> ParserHealth:
    return ParserHealth(faults=await context.app.get_singleton(SharedParserPool).probe_parsers())
