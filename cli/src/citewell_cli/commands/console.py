"""`citewell console`: prints a sign-in link."""

import click

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.output import print_text
from citewell_contracts.control.sign_in import CREATE_SIGN_IN_LINK
from citewell_contracts.problems import Unauthenticated
from citewell_contracts.wire import Nothing


@click.command()
def run_command() -> int:
    with Client() as client:
        try:
            print_text(client.call(CREATE_SIGN_IN_LINK, Nothing()).url)
        except Unauthenticated as error:
            raise CommandError(
                f"{error.detail} On the server, `citewell keys recover` issues a new key."
            ) from error
    return 0
