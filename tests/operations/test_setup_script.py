"""`scripts/setup`, run in an empty checkout with scripted interpreters and a scripted uv."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SETUP_SCRIPT = Path(__file__).parents[2] / "scripts" / "setup"
_INTERPRETER_SCRIPT = """#!/bin/sh
exec {python} -S -c "import sys; sys.version_info = (3, {minor}, 0); sys.executable = '$0'; $2"
"""
_UV_SCRIPT = """#!/bin/sh
echo "$*" >>uv.log
mkdir -p .venv/bin
printf '#!/bin/sh\\n[ "$1" != scripts/check_libraries.py ] || exit ${CHECK_STATUS:-0}\\n' >.venv/bin/python
chmod +x .venv/bin/python
"""


@pytest.fixture
def run_setup(tmp_path):
    bin_directory = tmp_path / "bin"
    for directory in (bin_directory, tmp_path / "scripts"):
        directory.mkdir()
    script = shutil.copy(SETUP_SCRIPT, tmp_path / "scripts")
    for name in ("pyproject.toml", "requirements.lock"):
        (tmp_path / name).touch()
    for name in ("cat", "chmod", "cksum", "dirname", "mkdir"):
        (bin_directory / name).symlink_to(shutil.which(name))

    def run(minor_versions, **variables):
        scripts = {
            name: _INTERPRETER_SCRIPT.format(python=sys.executable, minor=minor)
            for name, minor in minor_versions.items()
        }
        for name, text in (scripts | {"uv": _UV_SCRIPT}).items():
            (bin_directory / name).write_text(text)
            (bin_directory / name).chmod(0o755)
        environment = {"PATH": str(bin_directory), **variables}
        return subprocess.run([script], env=environment, capture_output=True, text=True)

    return run


def test_setup_skips_unsupported_python_and_uses_mirror(run_setup, tmp_path):
    result = run_setup({"python3": 15, "python3.14": 14}, PIP_INDEX_URL="https://mirror.example/simple")
    assert result.returncode == 0, result.stderr
    venv_call, install_call = (tmp_path / "uv.log").read_text().splitlines()
    assert "bin/python3.14 .venv" in venv_call
    assert "--default-index https://mirror.example/simple" in install_call


def test_setup_names_supported_versions(run_setup):
    result = run_setup({"python3": 15, "python": 10})
    assert result.returncode == 1
    assert "Python 3.11 to 3.14" in result.stderr


def test_broken_library_fails_every_setup(run_setup):
    assert [run_setup({"python3": 12}, CHECK_STATUS="1").returncode for _ in range(2)] == [1, 1]
