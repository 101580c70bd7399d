"""`citewell ask`: answers a question from knowledge bases."""

from typing import Unpack

import click

from citewell import Client
from citewell_cli.answers import extractive_option, model_option, plain_option, print_answer_stream
from citewell_cli.lookup import find_model_id
from citewell_cli.options import FreeTextCommand, json_option, kb_argument, pass_client
from citewell_cli.output import print_bytes
from citewell_cli.retrieval_options import RetrievalArguments, build_retrieval_fields, retrieval_options
from citewell_contracts.runtime.answers import RAG_QUERY, RAG_STREAM, RagQuery


@click.command(cls=FreeTextCommand, epilog="Separate several knowledge bases with commas.")
@kb_argument
@click.argument("question", nargs=-1, required=True)
@model_option
@extractive_option
@retrieval_options
@plain_option
@json_option
@pass_client
def run_command(
    client: Client,
    kb_code: str,
    question: tuple[str, ...],
    model: str | None,
    extractive: bool,
    is_plain: bool,
    as_json: bool,
    **retrieval: Unpack[RetrievalArguments],
) -> None:
    request = RagQuery(
        bases=kb_code.split(","),
        question=" ".join(question),
        chat_instance_id=model and find_model_id(client, model),
        extractive=extractive,
        **build_retrieval_fields(retrieval),
    )
    if as_json:
        print_bytes(client.send(RAG_QUERY, request).content)
    else:
        print_answer_stream(client.stream(RAG_STREAM, request), is_plain=is_plain)
