"""The list of commands. A command's module is imported only when it runs, to keep start-up fast."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class CommandEntry(NamedTuple):
    # A module of `citewell_cli.commands`. Its `run_command` is a Click command that returns the exit status or None.
    module_name: str
    # Shown by `citewell --help`. The command's own help shows `summary` followed by `details`.
    summary: str
    details: str = ""


COMMANDS = {
    "agents": CommandEntry("agents", "List, create, ask and delete agents."),
    "ask": CommandEntry("ask", "Answer a question from knowledge bases, with citations."),
    "backup": CommandEntry(
        "backup",
        "Copy a consistent snapshot of the databases and objects into a new directory.",
        "The stack may be running. The backup contains every document and the stored provider secrets.",
    ),
    "chat": CommandEntry(
        "chat",
        "Hold a conversation with an agent, or ask knowledge bases one question after another.",
        "Enter /new to start another conversation, and /exit or Ctrl-D to leave.",
    ),
    "completion": CommandEntry(
        "completion",
        "Print the completion script of a shell.",
        'For bash, add this to ~/.bashrc: eval "$(citewell completion bash)"',
    ),
    "connectors": CommandEntry(
        "connectors", "Keep a knowledge base synchronized with a website, a file share or another source."
    ),
    "console": CommandEntry("console", "Print a single-use sign-in link for the console."),
    "doctor": CommandEntry(
        "doctor",
        "Check the installation and its stored data, and print a remedy for each problem.",
        "No data is changed.",
    ),
    "down": CommandEntry("down", "Stop the local stack. Its data is kept."),
    "eval": CommandEntry(
        "eval", "Evaluate search and answers with your own questions, and compare settings."
    ),
    "export": CommandEntry("export", "Write a knowledge base's settings, files and revisions to an archive."),
    "files": CommandEntry("files", "List, read, download, delete and restore the files of a knowledge base."),
    "grants": CommandEntry("grants", "List, create and delete the file grants of a knowledge base."),
    "groups": CommandEntry("groups", "Manage groups and their members."),
    "import": CommandEntry(
        "import_",
        "Upload files and directories into a knowledge base, and wait until they are searchable.",
        "The knowledge base is created if necessary. Run the command again to resume: unchanged files "
        "are skipped, and failed files are retried.",
    ),
    "kb": CommandEntry("kb", "List, create, show and delete knowledge bases."),
    "keys": CommandEntry(
        "keys", "Generate a deployment's secrets, or rotate the signing, evidence and encryption keys."
    ),
    "mcp": CommandEntry("mcp", "Serve Citewell's tools to an MCP client over standard input and output."),
    "memory": CommandEntry("memory", "Manage your personal memories and their search index."),
    "models": CommandEntry("models", "Add, test and list provider models and local models."),
    "record-revocations": CommandEntry(
        "record_revocations",
        "Keep the revocations record that `restore` needs current, until stopped.",
        "`citewell up`, Compose and the Kubernetes manifests run this command themselves.",
    ),
    "reparse": CommandEntry(
        "reparse",
        "Parse the files of a knowledge base again if a newer parser is available for them.",
        "Edits are kept, and each file stays searchable until its new text is published.",
    ),
    "restore": CommandEntry(
        "restore", "Restore a backup into an empty home directory, or into a deployment with empty databases."
    ),
    "search": CommandEntry("search", "Search knowledge bases for passages."),
    "status": CommandEntry("status", "Show whether the server is ready. The exit status is 0 only if it is."),
    "sync": CommandEntry(
        "sync",
        "Make a knowledge base mirror a directory: add, update, move and delete files.",
        "A moved file keeps its history, and a deleted file can be restored. If any part of the "
        "directory cannot be read, nothing is moved or deleted.",
    ),
    "up": CommandEntry(
        "up", "Run the local stack in CITEWELL_HOME: PostgreSQL, Valkey, the four services and their workers."
    ),
    "users": CommandEntry("users", "Manage platform users."),
    "verify": CommandEntry(
        "verify", "Verify an answer's citations against its signed evidence and the published keys."
    ),
}


class LazyGroup(click.Group):
    """The group of `COMMANDS`. It lists and completes their names without importing them."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not (entry := COMMANDS.get(cmd_name)):
            return None
        command: click.Command = import_module(f"citewell_cli.commands.{entry.module_name}").run_command
        command.name, command.help = cmd_name, f"{entry.summary} {entry.details}"
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = (name for name in COMMANDS if name.startswith(incomplete))
        items = [CompletionItem(name, help=COMMANDS[name].summary) for name in names]
        return items + click.Command.shell_complete(self, ctx, incomplete)
