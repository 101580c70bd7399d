"""`citewell record-revocations`: keeps the revocations record current."""

import os
import signal
import threading
from pathlib import Path

import click

from citewell_cli.maintenance.installation import open_installation
from citewell_cli.maintenance.revocations import RevocationsRecorder
from citewell_cli.options import deployment_option

# Lower CPU priority, so that an export does not slow down searches.
_NICENESS = 10


@click.command()
@deployment_option
def run_command(deployment: Path | None) -> int:
    stop_event = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop_event.set())
    os.nice(_NICENESS)
    with open_installation(deployment) as installation:
        RevocationsRecorder(installation).run_until_stopped(stop_event)
    return 0
