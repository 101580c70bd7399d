"""`citewell chat`: answers each line of standard input."""

import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Unpack

import click
from pydantic import ValidationError

from citewell import Client, Problem
from citewell_cli.answers import extractive_option, model_option, plain_option, print_answer_stream
from citewell_cli.lookup import find_model_id
from citewell_cli.options import pass_client
from citewell_cli.output import print_stderr, print_text
from citewell_cli.retrieval_options import RetrievalArguments, build_retrieval_fields, retrieval_options


def _read_lines() -> Iterator[str]:
    """Yield the non-empty lines of standard input, until its end or /exit."""
    if sys.stdin.isatty():
        import_module("readline")  # It gives `input` line editing and history.
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return
        if line in ("/exit", "/quit"):
            return
        if line:
            yield line


@click.command()
@click.argument("kb_codes", metavar="[KB]", required=False)
@click.option("--agent", metavar="CODE", help="Talk to this agent, which remembers the earlier turns.")
@click.option(
    "--conversation", "conversation_id", metavar="ID", help="Continue this conversation with the agent."
)
@model_option
@extractive_option
@retrieval_options
@plain_option
@pass_client
def run_command(
    client: Client,
    kb_codes: str | None,
    agent: str | None,
    conversation_id: str | None,
    model: str | None,
    extractive: bool,
    is_plain: bool,
    **retrieval: Unpack[RetrievalArguments],
) -> int:
    options = build_retrieval_fields(retrieval)
    if bool(kb_codes) == bool(agent) or (conversation_id and not agent):
        raise click.UsageError("Specify either KB, or --agent with an optional --conversation.")
    if agent and (model or extractive or any(value is not None for value in options.values())):
        raise click.UsageError("An agent has its own model and search options, so --agent takes neither.")
    base_codes = [client.bases.get(code).code for code in kb_codes.split(",")] if kb_codes else []
    if agent and (greeting := client.agents.get(agent).greeting) and sys.stdin.isatty():
        print_text(greeting)
    options |= {"chat_instance_id": model and find_model_id(client, model), "extractive": extractive}
    exit_status = 0
    for line in _read_lines():
        if line == "/new":
            conversation_id = None
            continue
        try:
            if agent:
                events = client.agents.stream(agent, line, conversation_id=conversation_id)
            else:
                events = client.answers.stream(base_codes, line, **options)
            conversation_id = print_answer_stream(events, is_plain=is_plain).conversation_id
            print_text()
        except (Problem, ValidationError) as error:
            print_stderr(
                f"citewell: {error.errors()[0]['msg'] if isinstance(error, ValidationError) else error}"
            )
            exit_status = 1
    if conversation_id:
        print_stderr(f"To continue: citewell chat --agent {agent} --conversation {conversation_id}")
    return exit_status
