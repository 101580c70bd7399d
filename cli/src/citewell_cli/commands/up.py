"""`citewell up`: starts the local stack."""

import contextlib
import errno
import shutil
import socket
import sys
import threading

import click

from citewell import discovery
from citewell_cli import onboarding
from citewell_cli.errors import CommandError
from citewell_cli.launcher import instance, lifecycle, ports, programs
from citewell_contracts.health import RESERVED_DISK_BYTES

DEFAULT_PORT = 8470


def _reserve_public_port(host: str, requested_port: int | None, default_port: int) -> socket.socket:
    """Reserve `requested_port`. If it is None, reserve `default_port`, or a free port if that is in use."""
    port = requested_port or default_port
    try:
        return ports.reserve_port(port, host)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise CommandError(f"Cannot listen on {host} port {port}: {error.strerror}") from error
        if requested_port:
            raise CommandError(f"Port {port} is already in use. Choose another with --port.") from error
        port = ports.allocate_port()
        print(f"Port {default_port} is already in use; using {port} instead.", file=sys.stderr)
        return ports.reserve_port(port, host)


@click.command()
@click.option("-d", "--detach", is_flag=True, help="Run in the background, and return when search is ready.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    help=f"The public port (default: the home directory's previous port, initially {DEFAULT_PORT}).",
)
@click.option("--host", default=ports.LOOPBACK, show_default=True, help="The public address.")
@click.option("--no-sample", is_flag=True, help="Never import the manual as a sample knowledge base.")
def run_command(detach: bool, port: int | None, host: str, no_sample: bool) -> int:
    home = discovery.get_home_directory()
    with instance.lock_home(home) as lock_file:
        if instance.read_state(home).get("restoring"):
            raise CommandError(
                f"A restore into {home} did not finish. Restore again, into an empty directory."
            )
        if shutil.disk_usage(home).free < RESERVED_DISK_BYTES:
            raise CommandError(f"The disk of {home} is full. Free some space, then start again.")
        instance.register_supervisor(home)
        if no_sample:
            instance.update_state(home, sampled=True)
        default_port = instance.read_state(home).get("port", DEFAULT_PORT)
        reservation = _reserve_public_port(host, port, default_port)
        programs.install_servers()
        print(f"Starting Citewell in {home}", file=sys.stderr)
        run_stack = lifecycle.run_in_background if detach else lifecycle.run_in_foreground
        with reservation, run_stack(home, host, reservation.getsockname()[1], lock_file.fileno()):
            reservation.close()
            onboarding.finish_startup(home, is_detached=detach)
            if not detach:
                with contextlib.suppress(KeyboardInterrupt):
                    threading.Event().wait()
    return 0
