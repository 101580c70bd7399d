"""Fixtures for the command line tests."""

import pytest

from tests.support.commands import CliRunner


@pytest.fixture
def citewell(stack, capsys, monkeypatch):
    """A function that runs a command in this process against the shared stack."""
    from citewell_cli.main import main

    monkeypatch.setenv("CITEWELL_URL", stack.url)
    monkeypatch.setenv("CITEWELL_API_KEY", stack.api_key)

    def run_command(*arguments):
        exit_status = main([str(argument) for argument in arguments])
        return CliRunner.Result(exit_status, *capsys.readouterr())

    return run_command
