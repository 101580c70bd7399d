"""`citewell agents`: manages and asks agents."""

import json
from typing import BinaryIO

import click

from citewell import Client
from citewell_cli.answers import plain_option, print_answer_stream
from citewell_cli.errors import CommandError
from citewell_cli.lookup import find_model_id
from citewell_cli.options import (
    FreeTextCommand,
    confirm_deletion,
    json_option,
    pass_client,
    placement_options,
    yes_option,
)
from citewell_cli.tables import build_columns, print_item, print_items, print_result
from citewell_contracts.runtime.agents import CREATE_AGENT, NewAgent

run_command = click.Group()
_agent_argument = click.argument("code", metavar="AGENT")


@run_command.command("list")
@json_option
@pass_client
def list_agents(client: Client, as_json: bool) -> None:
    """List the agents that you may call or edit."""
    columns = build_columns("code", "version", "may_call", "name")
    print_items(client.agents.list(page_size=1000), columns, as_json=as_json)


@run_command.command("show")
@_agent_argument
@json_option
@pass_client
def show_agent(client: Client, code: str, as_json: bool) -> None:
    """Show an agent, with its definition if you may edit it."""
    print_item(client.agents.get(code), as_json=as_json)


def _read_definition(file: BinaryIO | None) -> dict[str, object]:
    try:
        return {**json.load(file)} if file else {}
    except (ValueError, TypeError):
        raise CommandError("The --definition file does not contain a JSON object.") from None


@run_command.command("create")
@_agent_argument
@click.option("--bases", metavar="KB,KB", help="The knowledge bases that it searches.")
@click.option(
    "--model", metavar="NAME", help="The name or id of a chat model. Without one, it quotes passages."
)
@click.option("--name", help="The display name (default: the code).")
@click.option("--instructions", metavar="TEXT", help="Instructions for the chat model.")
@click.option(
    "--definition", type=click.File("rb"), metavar="FILE", help="A JSON object with any other fields."
)
@placement_options
@json_option
@pass_client
def create_agent(
    client: Client,
    /,
    code: str,
    bases: str | None,
    model: str | None,
    definition: BinaryIO | None,
    as_json: bool,
    **options: object,
) -> None:
    """Create an agent."""
    fields = {"name": code} | _read_definition(definition)
    if model and "workflow" in fields:
        raise click.UsageError("--definition has a workflow, so set chatInstanceId there instead of --model.")
    if model:
        fields["workflow"] = [
            {"type": "retrieve"},
            {"type": "answer", "chatInstanceId": find_model_id(client, model)},
        ]
    options |= {"code": code, "bases": bases and bases.split(",")}
    fields |= {name: value for name, value in options.items() if value is not None}
    agent = client.call(CREATE_AGENT, NewAgent.model_validate(fields))
    print_result(agent, f"Created. To talk to it: citewell chat --agent {agent.code}", as_json=as_json)


@run_command.command("ask", cls=FreeTextCommand)
@_agent_argument
@click.argument("question", nargs=-1, required=True)
@click.option("--conversation", "conversation_id", metavar="ID", help="Continue this conversation.")
@plain_option
@json_option
@pass_client
def ask_agent(
    client: Client,
    code: str,
    question: tuple[str, ...],
    conversation_id: str | None,
    is_plain: bool,
    as_json: bool,
) -> None:
    """Ask an agent one question."""
    text = " ".join(question)
    if as_json:
        print_item(client.agents.ask(code, text, conversation_id=conversation_id), as_json=True)
    else:
        print_answer_stream(
            client.agents.stream(code, text, conversation_id=conversation_id), is_plain=is_plain
        )


@run_command.command("delete")
@_agent_argument
@yes_option
@json_option
@pass_client
def delete_agent(client: Client, code: str, yes: bool, as_json: bool) -> None:
    """Delete an agent and its versions."""
    confirm_deletion(f"the agent {code}", is_confirmed=yes)
    client.agents.delete(code)
    print_result(None, f"Deleted {code}.", as_json=as_json)
