"""Tests of the commands that manage resources, and of the options of `search`, `ask` and `chat`."""

import io
import sys

import pytest

from citewell_cli.main import main
from tests.support.api import create_base, upload_and_wait
from tests.support.identities import create_group, create_user

QUESTION = "How many days of paid leave do staff get?"


@pytest.fixture
def citewell(citewell, owner, monkeypatch):
    """Runs commands as the administrator of a new tenant."""
    monkeypatch.setenv("CITEWELL_API_KEY", owner.token)
    return citewell


@pytest.fixture
def handbook(citewell, owner):
    assert citewell("kb", "create", "handbook", "--json").json()["code"] == "handbook"
    for name, year, day_count in (("old/leave.md", 2020, 20), ("HR/leave.md", 2026, 25)):
        text = f"Staff get {day_count} days of paid leave a year."
        upload_and_wait(owner, "handbook", name, text, metadata=f'{{"year": {year}}}')


def list_values(result, field):
    return [item[field] for item in result.json()["items"]]


def test_files_and_grants_are_managed_by_name(citewell, handbook):
    assert "25 days" in citewell("files", "text", "handbook", "HR/leave.md").out
    assert citewell("files", "download", "handbook", "HR/leave.md").out.endswith("a year.")
    assert citewell("files", "delete", "handbook", "old/leave.md").status == 0
    assert list_values(citewell("files", "list", "handbook", "--json"), "name") == ["HR/leave.md"]
    assert "old/leave.md" in citewell("files", "list", "handbook", "--deleted", "--status", "ready").out
    assert citewell("files", "restore", "handbook", "old/leave.md").status == 0
    assert "No file has the name" in citewell("files", "show", "handbook", "absent.md").err

    user_id = citewell("users", "create", "clerk").out.strip()
    citewell("groups", "create", "HR"), citewell("groups", "add-member", "HR", "clerk")
    assert list_values(citewell("groups", "members", "HR", "--json"), "id") == [user_id]
    assert citewell("users", "assign-role", "clerk", "viewer", "--json").json()["userId"] == user_id
    assert citewell("users", "create-key", "clerk").out.startswith("cw")
    assert citewell("users", "disable", "clerk", "--json").json()["disabled"]
    citewell("kb", "create", "private", "--access-mode", "FILE_GRANTS")
    grant_id = citewell("grants", "create", "private", "--user", "clerk", "--folder", "HR").out.strip()
    assert list_values(citewell("grants", "list", "private", "--json"), "subject") == [user_id]
    assert citewell("grants", "delete", "private", grant_id).status == 0
    assert citewell("kb", "delete", "private").status == 0
    assert list_values(citewell("kb", "list", "--json"), "code") == ["handbook"]
    for command in ("kb", "users", "groups", "agents"):
        assert citewell(command, "list").out.startswith(("ID", "CODE"))


def test_admin_without_identity_right_grants_by_name(citewell, owner, monkeypatch):
    kb_code, user = create_base(owner, accessMode="FILE_GRANTS"), create_user(owner)
    group_id = create_group(owner, name="HR")
    monkeypatch.setenv("CITEWELL_API_KEY", create_user(owner, "ADMIN").token)
    assert citewell("users", "list").status != 0
    arguments = ("grants", "create", kb_code, "--json", "--folder")
    assert citewell(*arguments, "/", "--user", user.username).json()["subject"] == user.id
    assert citewell(*arguments, "/", "--group", "HR").json()["group"] == group_id
    assert citewell(*arguments, "", "--group", "HR").status != 0


def test_search_options_filter_search_ask_and_chat(citewell, handbook, monkeypatch):
    for options in (
        ["--folder", "HR"],
        ["--metadata", "year>=2025", "--metadata", "year<2030"],
        ["--metadata", '{"year": {"in": [2026]}}'],
    ):
        hits = citewell("search", "handbook", QUESTION, *options, "--json").json()["hits"]
        assert [hit["fileName"] for hit in hits] == ["HR/leave.md"]
    assert "20 days" in citewell("ask", "handbook", QUESTION, "--metadata", "year=2020", "-k", "1").out
    assert citewell("search", "handbook", "- paid leave", "-5").status == 0
    assert citewell("search", "handbook", QUESTION, "--metadata", "year").status == 2
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{QUESTION}\n\n{QUESTION}\n"))
    assert citewell("chat", "handbook", "--folder", "HR").out.count("[1] HR/leave.md") == 2


def test_model_is_found_by_name_and_markdown_is_rendered_on_terminal(
    citewell, owner, provider, handbook, monkeypatch
):
    provider.register_instance(owner, name="Writer")
    provider.answer = lambda body: "Staff get **25 days** of <paid> leave [1]."
    arguments = ("ask", "handbook", QUESTION, "--model", "Writer", "--folder", "HR")
    assert "**25 days**" in citewell(*arguments).out
    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "isatty", lambda: True)
        output = citewell(*arguments).out
    assert "25 days" in output and "<paid>" in output and "**" not in output

    assert citewell("agents", "create", "desk", "--bases", "handbook", "--model", "Writer").status == 0
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{QUESTION}\n{QUESTION}\n"))
    conversation_id = citewell("chat", "--agent", "desk").err.split()[-1]
    assert (
        citewell("agents", "ask", "desk", QUESTION, "--conversation", conversation_id, "--json").json()[
            "turn"
        ]
        == 3
    )
    provider.register_instance(owner, name="Writer")
    assert "2 model instances are named" in citewell(*arguments).err


@pytest.mark.parametrize(
    ("words", "expected"),
    [("citewell se", "search"), ("citewell kb del", "delete"), ("citewell ask --pl", "--plain")],
)
def test_shell_completion_suggests_commands_and_options(words, expected, monkeypatch, capsys):
    monkeypatch.setenv("_CITEWELL_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", words)
    monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
    assert main([]) == 0
    assert capsys.readouterr().out.split() == [f"plain,{expected}"]


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [("--version", 0), ("search -h", 0), ("completion zsh", 0), ("absent", 2), ("search", 2), ("kb", 2)],
)
def test_exit_status_distinguishes_help_from_usage_error(arguments, expected_status):
    assert main(arguments.split()) == expected_status
