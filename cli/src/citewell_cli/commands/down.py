"""`citewell down`: stops the local stack."""

import contextlib
import time

import click
import psutil

from citewell import discovery
from citewell_cli.launcher import instance, watchdog
from citewell_cli.launcher.supervisor import STOP_TIMEOUT_SECONDS


@click.command()
def run_command() -> int:
    home = discovery.get_home_directory()
    supervisor = instance.find_supervisor(home)
    if supervisor is None and not watchdog.read_children(home):
        print(f"Citewell is not running in {home}.")
        return 0
    if supervisor is not None:
        kill_deadline = time.monotonic() + 3 * STOP_TIMEOUT_SECONDS
        with contextlib.suppress(psutil.NoSuchProcess):
            supervisor.terminate()
            while instance.find_supervisor(home) == supervisor:
                if time.monotonic() > kill_deadline:
                    supervisor.kill()
                time.sleep(0.1)
    with instance.lock_home(home):
        watchdog.terminate_children(home)
    print("Citewell has stopped.")
    return 0
