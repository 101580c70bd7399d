"""Runs the `sh` and `python` examples of each page of the manual, in a new tenant."""

import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import click
import docx
import pytest

from citewell import Client
from citewell_cli.main import run_root_command
from tests.support.api import generate_name

REPOSITORY_ROOT = Path(__file__).parents[2]
EXAMPLE_PATTERN = re.compile(r"^ *```(sh|python)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
# These examples need another program, a data set or another host, so only their syntax is checked.
EXTERNAL_EXAMPLE_PATTERN = re.compile(
    r"^(?:\w+=\S+ )*(?:docker|kubectl|pip|npm|open-webui|deploy/|scripts/(?!start)|python3? (?:-m )?benchmarks)"
    r"|https?://(?!127\.0\.0\.1)",
    re.MULTILINE,
)
# These commands would change the shared stack or contact a vendor. They are only parsed here, and have own tests.
INSTALLATION_COMMAND_PATTERN = re.compile(
    r"^(?:\w+=\S+ )*citewell ((?:up|down|backup|restore|keys|doctor|models (?:start|sync|add (?!vllm))).*)"
    r"|^(?:scripts/start|\. \.venv/bin/activate).*",
    re.MULTILINE,
)
# The real `curl`, but a response with an error status fails the example.
SHELL_PRELUDE = 'set -e -o pipefail\ncurl() { command curl --silent --fail-with-body --noproxy "*" "$@"; }\n'
LEAVE_TEXT = "Staff get 25 days of paid leave a year."
LOCAL_FILES = {
    "policies/leave.md": LEAVE_TEXT,
    "my-documents/leave.md": LEAVE_TEXT,
    "questions.csv": "question,answers,files\nHow many days of leave do I get?,25,HR/leave.md\n",
}
PYTHON_PRELUDES = {
    "architecture.md": """
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.access import VIEWER
from citewell_contracts.knowledge.bases import BaseView, InBase
from citewell_contracts.operations import Operation, ServiceName
router = Router()""",
    "business-index.md": """
from starlette.applications import Starlette
_key = sdk.business_indexes.create_sync_key(sdk.business_indexes.create("Orders").id, "shop")
URL, KEY_ID, KEY_SECRET, RESOLVER_SECRET, app = sdk.url, _key.id, _key.secret, "s" * 32, Starlette()
orders = [SimpleNamespace(number="1", version=1, city="Porto", goods="tea", customer="42")]""",
}


def read_examples(path):
    return [(language, textwrap.dedent(code)) for language, code in EXAMPLE_PATTERN.findall(path.read_text())]


PAGES = [
    path
    for path in (REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md")))
    if read_examples(path)
]


def parse_command(match):
    """Check the arguments of a `citewell` command without running it, and return its replacement."""
    arguments = shlex.split((match[1] or "").partition(" --recipient age1…")[0], comments=True)
    command, context = run_root_command, click.Context(run_root_command)
    while arguments and isinstance(command, click.Group):
        _, command, arguments = command.resolve_command(context, arguments)
    if match[1]:
        command.make_context("citewell", arguments)
    return ":"


class ExampleEnvironment:
    """The resources, variables and placeholders that the examples in `text` refer to."""

    def __init__(self, stack, sdk, api_key, provider, directory, text):
        self.sdk, embed_app = sdk, sdk.embed_apps.create("Shop")
        for name, content in LOCAL_FILES.items():
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_text(content)
        docx.Document().save(str(directory / "report.docx"))
        (directory / "client.json").write_text(json.dumps({"url": stack.url, "apiKey": api_key}))
        (share_directory := stack.source_directory / generate_name()).mkdir(parents=True)
        self.variables = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "TMPDIR": str(directory),
            "CITEWELL_HOME": str(directory),
            "CITEWELL_URL": stack.url,
            "CITEWELL_API_KEY": api_key,
            "VIEWER_KEY": api_key,
            "VLLM_KEY": provider.api_key,
        }
        self.replacements = {
            "/tmp/citewell-tutorial": str(directory),
            "~/.local/share/citewell": str(directory),
            "http://gpu-box:8000": provider.url,
            '"APP_ID"': f'"{embed_app.id}"',
            "import handbook --archive": "import copy --archive",
            "smb host=files.example.com share=company --credentials share.json": f"directory path={share_directory}",
        }
        self.python_names = {
            "sdk": sdk,
            "SimpleNamespace": SimpleNamespace,
            "TENANT_ID": sdk.users.get_current().principal.tenant,
            "APP_ID": embed_app.id,
            "app_id": embed_app.id,
            "secret": embed_app.secret,
        }
        if "INSTANCE_ID" in text or "--model" in text:
            account = sdk.provider_accounts.create(
                "Scripted", "openai-compatible", base_url=f"{provider.url}/v1", api_key=provider.api_key
            )
            instance = sdk.models.create(
                name="Scripted", account_id=account.id, type="CHAT", model="scripted"
            )
            self.replacements |= {"INSTANCE_ID": instance.id, "--model local-chat": "--model Scripted"}
        if "$user" in text and "user=$(" not in text:
            self.variables |= {"user": sdk.users.create("reader").id, "hr": sdk.groups.create("Readers").id}
        if "handbook" in text and "import handbook policies" not in text:
            self._create_handbook(text)

    def _create_handbook(self, text):
        sdk = self.sdk
        sdk.bases.create("handbook")
        sdk.files.wait("handbook", sdk.files.create("handbook", LEAVE_TEXT.encode(), "HR/leave.md").id)
        if "$FILE_ID" in text:
            file = sdk.files.create(
                "handbook", b"Depot,Region,Daily limit\nA,North,500\nB,South,700\n", "depots.csv"
            )
            self.variables["FILE_ID"] = sdk.files.wait("handbook", file.id).id
        if "agent:hr" in text:
            sdk.agents.create("hr", bases=["handbook"])

    def replace_placeholders(self, code):
        for placeholder, value in self.replacements.items():
            code = code.replace(placeholder, value)
        return code


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_examples_of_page_succeed(page, stack, owner, provider, tmp_path, monkeypatch):
    examples = read_examples(page)
    with Client(stack.url, owner.token) as sdk:
        text = "\n".join(code for _, code in examples)
        environment = ExampleEnvironment(stack, sdk, owner.token, provider, tmp_path, text)
        for name, value in environment.variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        script = SHELL_PRELUDE
        exec(PYTHON_PRELUDES.get(page.name, ""), environment.python_names)
        for language, code in examples:
            code = environment.replace_placeholders(code)
            is_external = EXTERNAL_EXAMPLE_PATTERN.search(code)
            if language == "python":
                program = compile(code, page.name, "exec")
                if not is_external:
                    exec(program, dict(environment.python_names))
            elif is_external:
                subprocess.run(["bash", "-n"], input=code, text=True, check=True)
            else:
                script += INSTALLATION_COMMAND_PATTERN.sub(parse_command, code)
        result = subprocess.run(
            ["bash", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=400
        )
    assert result.returncode == 0, result.stdout[-1500:] + result.stderr[-1500:]
