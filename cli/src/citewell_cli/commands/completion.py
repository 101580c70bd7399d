"""`citewell completion`: prints a shell's completion script."""

import click
from click.shell_completion import shell_complete

from citewell_cli.options import COMPLETION_VARIABLE


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def run_command(context: click.Context, shell: str) -> int:
    return shell_complete(context.find_root().command, {}, "citewell", COMPLETION_VARIABLE, f"{shell}_source")
