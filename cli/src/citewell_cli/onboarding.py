"""The last steps of `citewell up`: wait for the models, import the manual, and print how to continue."""

import shlex
import shutil
import sys
import time
from pathlib import Path

from citewell import Client, Problem, Retries, Unreachable, discovery
from citewell_cli.ingestion.diff import compute_changes, list_remote_files
from citewell_cli.ingestion.scanner import scan_paths
from citewell_cli.ingestion.uploader import Uploader
from citewell_cli.launcher import instance
from citewell_cli.output import print_stderr, print_text
from citewell_cli.progress import show_progress
from citewell_contracts.control.sign_in import CREATE_SIGN_IN_LINK
from citewell_contracts.gateway.inference import ANSWER_VERIFIER_INSTANCE
from citewell_contracts.gateway.local import LIST_LOCAL_MODELS, LocalModelState, LocalModelView
from citewell_contracts.knowledge.uploads import UploadOptions
from citewell_contracts.problems import Forbidden, Unauthenticated
from citewell_contracts.wire import Nothing

SAMPLE_KB_CODE = "citewell"
SAMPLE_QUESTION = "How do I import a folder?"
_MANUAL_DIRECTORY = Path(__file__).with_name("manual")


def _blocks_startup(model: LocalModelView) -> bool:
    """Return whether to wait for `model`. The verifier's download continues in the background."""
    is_background = model.id == ANSWER_VERIFIER_INSTANCE and model.state is LocalModelState.DOWNLOADING
    return model.state.busy and not is_background


def _wait_for_models(client: Client) -> None:
    with show_progress() as report_progress:
        while True:
            models = client.call(LIST_LOCAL_MODELS, Nothing()).items
            busy_model = next(filter(_blocks_startup, models), None)
            if busy_model is None:
                break
            megabytes = busy_model.total_bytes / 1e6
            description = f"{busy_model.state.capitalize()} {busy_model.name} ({megabytes:.0f} MB)"
            report_progress(busy_model.downloaded_bytes, busy_model.total_bytes, description)
            time.sleep(0.2)
    for model in models:
        if model.state is LocalModelState.DOWNLOADING:
            print_stderr(f"{model.name} is still downloading. Answers improve when it is ready.")
        elif model.state is LocalModelState.FAILED and model.error:
            print_stderr(f"The model {model.name} is not available: {model.error.detail}")
            print_stderr(
                "Citewell works without it, with weaker results. The next start tries to load it again."
            )


def _import_manual(client: Client) -> None:
    print_stderr(f"Importing the manual as the sample knowledge base '{SAMPLE_KB_CODE}'")
    scan = scan_paths(sorted(_MANUAL_DIRECTORY.glob("*.md")))
    client.ensure_base(SAMPLE_KB_CODE, "Citewell manual")
    uploader = Uploader(client, SAMPLE_KB_CODE, UploadOptions())
    uploader.apply_changes(compute_changes(scan, list_remote_files(client, SAMPLE_KB_CODE, ""), mirror=False))
    for name, reason in uploader.failures.items():
        print_stderr(f"FAILED {name}: {reason}")


def _get_shell_command() -> str:
    """Return the command that runs this program in the user's shell."""
    script_path = Path(sys.executable).with_name("citewell")
    script_on_path = shutil.which("citewell")
    if not script_path.exists() or (script_on_path and script_path.samefile(script_on_path)):
        return "citewell"
    return shlex.quote(str(script_path))


def finish_startup(home: Path, *, is_detached: bool) -> None:
    shell_command = _get_shell_command()
    example_command = f"{shell_command} import my-docs PATH"
    client_file = home / discovery.CLIENT_FILE
    sign_in_url = None
    with Client(*discovery.read_client_file(home), retries=Retries(attempts=8)) as client:
        try:
            _wait_for_models(client)
            # The sample is imported only once, so that it is not recreated after the user deletes it.
            if not instance.read_state(home).get("sampled"):
                _import_manual(client)
                instance.update_state(home, sampled=True)
                example_command = f'{shell_command} ask {SAMPLE_KB_CODE} "{SAMPLE_QUESTION}"'
            sign_in_url = client.call(CREATE_SIGN_IN_LINK, Nothing(), repeatable=True).url
        except (Unauthenticated, Forbidden):
            print_stderr(f"The initial administrator's API key in {client_file} is no longer valid.")
        except Unreachable:
            raise
        except Problem as problem:
            print_stderr(f"The stack is running, but its initial set-up did not finish: {problem.detail}")
    print_text(f"Citewell is ready at {client.url}", bold=True)
    print_text(f"Console:  {f'{sign_in_url} (signs you in once)' if sign_in_url else client.url}", indent=2)
    print_text(f"Try:      {example_command}", indent=2)
    print_text(f"API key:  {client_file}", indent=2)
    print_text(f"Stop:     {f'{shell_command} down' if is_detached else 'Ctrl-C'}", indent=2)
