"""Dispatches the command line to a command, and maps errors to exit statuses."""

import os
import sys
from collections.abc import Sequence

import click
from pydantic import ValidationError

from citewell import Problem
from citewell_cli.errors import CommandError
from citewell_cli.options import COMPLETION_VARIABLE
from citewell_cli.output import print_stderr
from citewell_cli.registry import LazyGroup


@click.group("citewell", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="citewell", message="citewell %(version)s")
def run_root_command() -> None:
    """Self-hosted knowledge platform: evidence that the caller may read, with its exact source."""


def _dispatch_command(argv: Sequence[str]) -> int:
    if instruction := os.environ.get(COMPLETION_VARIABLE):
        from click.shell_completion import shell_complete

        return shell_complete(run_root_command, {}, "citewell", COMPLETION_VARIABLE, instruction)
    # Click's own `main` would exit with 1 after an interrupt and after a closed pipe.
    with run_root_command.make_context("citewell", list(argv) or ["--help"]) as context:
        return run_root_command.invoke(context) or 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (default: the process's arguments), and return its exit status."""
    try:
        return _dispatch_command(sys.argv[1:] if argv is None else argv)
    except click.exceptions.Exit as request:
        return request.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Redirect stdout so that the flush at exit succeeds.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CommandError, Problem, OSError) as error:
        print_stderr(f"citewell: {error}")
        return 1
    except ValidationError as error:
        for field_error in error.errors():
            print_stderr(f"citewell: {'.'.join(map(str, field_error['loc']))}: {field_error['msg']}")
        return 2
    except (KeyboardInterrupt, click.Abort):
        return 130
