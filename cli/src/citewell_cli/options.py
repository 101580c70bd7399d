"""The arguments and options that several commands share."""

import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import click

from citewell import Client, Problem, Retries
from citewell_cli.errors import CommandError
from citewell_contracts.wire import MetadataValue

Params = ParamSpec("Params")
ResultT = TypeVar("ResultT")
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

COMPLETION_VARIABLE = "_CITEWELL_COMPLETE"
# The commands report an unreadable path themselves, with exit status 1.
PATH = click.Path(path_type=Path, readable=False)
# Values that lose nothing as a JSON number or boolean, unlike 00731 or 1.10.
_JSON_LITERAL_PATTERN = re.compile(r"true|false|-?(?:0|[1-9]\d{0,14})(?:\.\d{0,5}[1-9])?", re.ASCII)


class FreeTextCommand(click.Command):
    """A command whose text may start with a dash if it is a negative number or has a space, as no option does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # The server strips the added space.
        return super().parse_args(
            ctx, [f" {arg}" if re.match(r"-[\d.]+$|-[^=]* ", arg) else arg for arg in args]
        )


def _complete_kb_code(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    with suppress(Problem), Client(timeout=2, retries=Retries(attempts=1)) as client:
        return [base.code for base in client.bases.list(page_size=1000) if base.code.startswith(incomplete)]
    return []


kb_argument = click.argument("kb_code", metavar="KB", shell_complete=_complete_kb_code)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation on a terminal.")
deployment_option = click.option(
    "--deployment",
    type=PATH,
    metavar="FOLDER",
    envvar="CITEWELL_DEPLOYMENT",
    help="A directory created by `citewell keys init` (default: the local stack in CITEWELL_HOME).",
)


def combine_options(*decorators: Callable[[Any], Any]) -> Callable[[FunctionT], FunctionT]:
    def apply_options(function: FunctionT) -> FunctionT:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply_options


placement_options = combine_options(
    click.option(
        "--workspace", "workspace_id", metavar="ID", help="The workspace (default: the whole tenant)."
    ),
    click.option("--project", "project_id", metavar="ID", help="The project."),
)


class ClientDecorator(Protocol):
    def __call__(
        self, function: Callable[Concatenate[Client, Params], ResultT], /
    ) -> Callable[Params, ResultT]: ...


def create_client_decorator(create_client: Callable[[], Client]) -> ClientDecorator:
    """Return a decorator that calls a function with a new client as its first argument."""

    def decorate(function: Callable[Concatenate[Client, Params], ResultT], /) -> Callable[Params, ResultT]:
        @wraps(function)
        def call_with_client(*args: Params.args, **kwargs: Params.kwargs) -> ResultT:
            with create_client() as client:
                return function(client, *args, **kwargs)

        return call_with_client

    return decorate


pass_client = create_client_decorator(Client)


def parse_metadata_value(text: str) -> MetadataValue:
    value: MetadataValue = json.loads(text) if _JSON_LITERAL_PATTERN.fullmatch(text) else text
    return value


def confirm_deletion(description: str, *, is_confirmed: bool) -> None:
    if not is_confirmed and sys.stdin.isatty() and not click.confirm(f"Delete {description}?", err=True):
        raise CommandError("Nothing was deleted.")
