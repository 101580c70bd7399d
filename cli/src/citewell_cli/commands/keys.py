"""`citewell keys`: generates, rotates and recovers secrets."""

import dataclasses
from pathlib import Path

import click

from citewell import discovery
from citewell_cli.errors import CommandError
from citewell_cli.launcher.keys import KEYS_FILE, RotationPhase
from citewell_cli.launcher.stack import write_client_file
from citewell_cli.maintenance.deployment import create_secrets
from citewell_cli.maintenance.installation import (
    DEFAULT_TENANT_CODE,
    Installation,
    open_installation,
    raise_for_findings,
)
from citewell_cli.options import PATH, deployment_option
from citewell_cli.output import print_text
from citewell_contracts.maintenance import MaintenanceTask

_RESTART_INSTRUCTION = (
    "Replace every service and worker, as `docker compose up --detach --force-recreate` and "
    "`kubectl apply -k deploy` do"
)
_MESSAGE_BY_PHASE = {
    RotationPhase.ADDED: (
        f"Step 1 of 3: the new keys are accepted. {_RESTART_INSTRUCTION}, then run this again."
    ),
    RotationPhase.IN_USE: (
        f"Step 2 of 3: the new keys sign and encrypt. {_RESTART_INSTRUCTION}, then run this again."
    ),
    RotationPhase.NONE: f"Step 3 of 3: the old keys are retired. {_RESTART_INSTRUCTION}.",
}


run_command = click.Group()


@run_command.command("init", help="Write the secrets of a new Compose or Kubernetes deployment to FOLDER.")
@click.argument("directory", metavar="FOLDER", type=PATH)
def _initialize_keys(directory: Path) -> None:
    create_secrets(directory)
    keys_path = directory / KEYS_FILE
    print_text(f"Wrote the secrets. The administrator's API key is `api_key` in {keys_path}")


@run_command.command("recover", help="Issue a new API key for a tenant's administrator.")
@click.option(
    "--tenant", metavar="CODE", default=DEFAULT_TENANT_CODE, show_default=True, help="The tenant's code."
)
@deployment_option
def _recover_admin_key(tenant: str, deployment: Path | None) -> None:
    with open_installation(deployment) as installation:
        result = installation.run_task("control", MaintenanceTask.RECOVER_ADMIN_KEY, tenant_code=tenant)
        if result is None:
            raise CommandError(f"No tenant with the code {tenant!r} has an enabled administrator.")
        if tenant == DEFAULT_TENANT_CODE:
            _save_admin_key(installation, result["api_key"])
    print(f"The new API key of {result['username']}: {result['api_key']}")


def _save_admin_key(installation: Installation, api_key: str) -> None:
    """Make the other commands use `api_key` for this installation."""
    keys = dataclasses.replace(installation.load_keys(), recovered_api_key=api_key)
    keys.save_file(installation.directory / KEYS_FILE)
    if (installation.directory / discovery.CLIENT_FILE).exists():
        url, _ = discovery.read_client_file(installation.directory)
        write_client_file(installation.directory, url, api_key)


@run_command.command(
    "rotate", help="Replace the keys: in three runs for a deployment, and in one for the local stack."
)
@deployment_option
def _rotate_keys(deployment: Path | None) -> None:
    with open_installation(deployment) as installation:
        if not installation.is_home:
            for findings in installation.run_task_in_all_services(
                MaintenanceTask.INSPECT_REPLICA_KEYS
            ).values():
                raise_for_findings(findings)
            print_text(_MESSAGE_BY_PHASE[_run_rotation_step(installation)])
        elif installation.may_be_running:
            raise CommandError(
                "The local stack has one replica of each service, so its keys cannot be rotated while it runs. "
                "Run `citewell down` first."
            )
        else:
            while _run_rotation_step(installation) != RotationPhase.NONE:
                pass
            print_text("The keys are replaced. Start the stack with `citewell up`.")


def _run_rotation_step(installation: Installation) -> RotationPhase:
    """Advance the rotation by one step, and return the new phase."""
    keys = installation.load_keys()
    # The last step drops the old keys, so no stored secret may still depend on them.
    if keys.rotation == RotationPhase.IN_USE:
        for findings in installation.run_task_in_all_services(MaintenanceTask.REENCRYPT_SECRETS).values():
            raise_for_findings(findings)
    keys.advance_rotation()
    installation.replace_keys(keys)
    return RotationPhase(keys.rotation)
