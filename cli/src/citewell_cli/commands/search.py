"""`citewell search`: searches knowledge bases."""

from typing import Unpack

import click

from citewell import Client
from citewell_cli.options import FreeTextCommand, json_option, kb_argument
from citewell_cli.output import print_bytes, print_stderr, print_text
from citewell_cli.retrieval_options import RetrievalArguments, build_retrieval_fields, retrieval_options
from citewell_contracts.knowledge.search import SEARCH, LaneState, SearchRequest, SearchResult


@click.command(cls=FreeTextCommand, epilog="Separate several knowledge bases with commas.")
@kb_argument
@click.argument("query", nargs=-1, required=True)
@retrieval_options
@json_option
def run_command(
    kb_code: str, query: tuple[str, ...], as_json: bool, **retrieval: Unpack[RetrievalArguments]
) -> int:
    request = SearchRequest(
        bases=kb_code.split(","), query=" ".join(query), **build_retrieval_fields(retrieval)
    )
    with Client() as client:
        # `client.send` would import the shortcuts and their contracts, which slows start-up.
        body = client.run_plan(client.planner.send_request(SEARCH, request, repeatable=True)).content
    if as_json:
        print_bytes(body)
        return 0
    result = SearchResult.model_validate_json(body)
    for name, lane in result.lanes:
        if lane.state not in (LaneState.OK, LaneState.SKIPPED):
            print_stderr(f"Partial result: the {name} lane is {lane.state}. {lane.detail or ''}")
    if not result.hits:
        print_text("NO_EVIDENCE: no passage is relevant enough.")
    for rank, hit in enumerate(result.hits, 1):
        print_text(f"{rank}. {hit.format_location()}  (relevance {hit.score:.2f})", bold=True)
        print_text(f"{hit.text}\n", indent=3)
    return 0
