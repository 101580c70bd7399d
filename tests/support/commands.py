"""Runs the `citewell` command in a subprocess."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import httpx


class CliRunner:
    class Result(NamedTuple):
        status: int
        out: str
        err: str

        def json(self):
            return json.loads(self.out)

    def __init__(self, home, **environment):
        self.home = home
        inherited_variables = {
            name: value
            for name, value in os.environ.items()
            if name not in ("CITEWELL_URL", "CITEWELL_API_KEY")
        }
        self.environment = inherited_variables | {"CITEWELL_HOME": str(home), **environment}

    def start_process(self, *arguments):
        command = [sys.executable, "-m", "citewell_cli", *map(str, arguments)]
        return subprocess.Popen(
            command, env=self.environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def __call__(self, *arguments, status=0):
        process = self.start_process(*arguments)
        out, err = process.communicate()
        assert process.returncode == status, out + err
        return self.Result(process.returncode, out, err)

    def create_client(self):
        client_config = json.loads((self.home / "client.json").read_text())
        headers = {"Authorization": f"Bearer {client_config['apiKey']}"}
        return httpx.Client(base_url=client_config["url"], headers=headers, timeout=120, trust_env=False)
