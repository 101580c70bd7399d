"""`citewell models`: manages provider models and local models."""

import click

from citewell_cli.model_commands import listing, local, remote


@click.group(
    invoke_without_command=True,
    commands={**listing.commands.commands, **remote.commands.commands, **local.commands.commands},
)
@click.pass_context
def run_command(context: click.Context) -> None:
    if context.invoked_subcommand is None:
        context.invoke(listing.list_instances)
