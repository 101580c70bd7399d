"""`citewell status`: shows whether the server is ready."""

import contextlib
import json
import os
from typing import Any

import click

from citewell import Client, Problem, Retries, discovery
from citewell_cli.launcher import instance, watchdog
from citewell_cli.options import json_option
from citewell_cli.output import print_text
from citewell_contracts.control.status import GET_STATUS
from citewell_contracts.gateway.local import LIST_LOCAL_MODELS, LocalModelState
from citewell_contracts.problems import Forbidden
from citewell_contracts.wire import Nothing


def _get_local_status() -> dict[str, Any]:
    home = discovery.get_home_directory()
    pids = {
        name: child["pid"] if watchdog.find_process(child) else None
        for name, child in watchdog.read_children(home).items()
    }
    return {"home": str(home), "running": instance.find_supervisor(home) is not None, "processes": pids}


def _fetch_server_status() -> dict[str, Any]:
    status: dict[str, Any] = {}
    try:
        with Client(retries=Retries(attempts=1)) as client:
            status["url"] = client.url
            readiness = client.readiness()
            status["checks"] = readiness.checks
            models = client.call(LIST_LOCAL_MODELS, Nothing()).items
            with contextlib.suppress(Forbidden):
                services = client.call(GET_STATUS, Nothing()).services
                if any(service.checks.get("disk") == "DOWN" for service in services):
                    status["checks"]["disk"] = "DOWN"
    except Problem as error:
        return status | {"error": str(error)}
    model_states = {
        model.id: model.state
        for model in models
        if model.start_at_boot or model.state is LocalModelState.READY
    }
    return status | {"ready": "DOWN" not in status["checks"].values(), "models": model_states}


@click.command()
@json_option
def run_command(as_json: bool) -> int:
    status: dict[str, Any] = {"ready": False}
    if not os.environ.get("CITEWELL_URL"):
        status |= _get_local_status()
    if status.get("running", True):
        status |= _fetch_server_status()
    status["ready"] = status["ready"] and all(status.get("processes", {}).values())
    if as_json:
        print(json.dumps(status))
    elif status.get("running") is False:
        print_text(f"Citewell is not running in {status['home']}. Start it with `citewell up`.")
    else:
        _print_status(status)
    return 0 if status["ready"] else 1


def _print_status(status: dict[str, Any]) -> None:
    print_text(f"Citewell is {'ready' if status['ready'] else 'not ready'}", bold=True)
    rows: dict[str, str] = {name: status[name] for name in ("url", "home", "error") if name in status}
    rows |= {name: f"process {pid}" if pid else "DOWN" for name, pid in status.get("processes", {}).items()}
    rows |= {name: state for name, state in status.get("checks", {}).items() if state != "OK"}
    if "disk" in rows:
        rows["disk"] = "full: uploads and imports resume when space is freed"
    rows |= status.get("models", {})
    for name, value in rows.items():
        print_text(f"{name:<{max(map(len, rows))}}  {value}", indent=2)
