"""The command registry and its lazy imports."""

import inspect
import pkgutil
import subprocess
import sys

import click
import pytest

from citewell_cli import commands
from citewell_cli.main import run_root_command
from citewell_cli.registry import COMMANDS


def list_imported_modules(script):
    script = f"import sys; {script}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


@pytest.mark.slow
def test_registry_maps_each_command_module_to_its_name():
    expected = {
        module.name.rstrip("_").replace("_", "-"): f"{commands.__name__}.{module.name}"
        for module in pkgutil.iter_modules(commands.__path__)
    }
    assert {
        name: f"{commands.__name__}.{command.module_name}" for name, command in COMMANDS.items()
    } == expected


@pytest.mark.slow
def test_help_imports_no_command_module():
    modules = list_imported_modules("from citewell_cli.main import main; main([])")
    assert "citewell_cli.registry" in modules
    assert commands.__name__ not in modules


@pytest.mark.slow
def test_client_commands_import_no_server_libraries():
    names = ", ".join(f"citewell_cli.commands.{name}" for name in ("ask", "search", "import_", "status"))
    server_libraries = {
        "citewell_common",
        "sqlalchemy",
        "fastapi",
        "numpy",
        "psycopg",
        "aiohttp",
        "rattler",
    }
    assert not list_imported_modules(f"import citewell_cli.main, {names}") & server_libraries


def iter_commands(group):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from iter_commands(command) if isinstance(command, click.Group) else [command]


@pytest.mark.slow
def test_parameters_of_each_command_match_its_function():
    for command in iter_commands(run_root_command):
        signature = inspect.signature(command.callback)
        injected_arguments = [None for name in signature.parameters if name in ("client", "context")]
        signature.bind(*injected_arguments, **dict.fromkeys(parameter.name for parameter in command.params))
