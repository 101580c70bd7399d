"""Dumps and restores a database with PostgreSQL's tools. No unencrypted copy is written to a disk."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from citewell_cli.errors import CommandError
from citewell_cli.launcher import programs
from citewell_common.maintenance.encryption import decrypt_stream, encrypt_stream

# `pg_restore` always emits this statement, which servers before PostgreSQL 17 reject.
_UNPORTABLE_STATEMENT = b"SET transaction_timeout = 0;\n"


@contextlib.contextmanager
def _run_tool(name: str, *arguments: str, database_url: str = "") -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield the standard input and output of the program `name`. Raise `CommandError` if it fails."""
    connection_options = {key: str(value) for key, value in conninfo_to_dict(database_url).items()}
    # The password is passed in the environment, since every user of the machine can read a command line.
    environment = os.environ | {"PGPASSWORD": connection_options.pop("password", "")}
    command: list[str | Path] = [programs.install_servers() / name, *arguments]
    if database_url:
        command += ["--no-password", "--dbname", make_conninfo(**connection_options)]
    with tempfile.TemporaryFile() as stderr:
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=stderr)
        assert process.stdin and process.stdout
        # A program that fails closes its input, and its own message names the cause.
        with contextlib.suppress(BrokenPipeError), process:
            yield process.stdin, process.stdout
        if process.returncode:
            stderr.seek(0)
            raise CommandError(f"{name} failed: {stderr.read().decode(errors='replace').strip()}")


def dump_database(database_url: str, snapshot_id: str, output_path: Path, recipients: Sequence[str]) -> None:
    options = ["--format=custom", "--compress=zstd", "--exclude-extension=vector"]
    with (
        output_path.open("wb") as output_file,
        _run_tool("pg_dump", *options, f"--snapshot={snapshot_id}", database_url=database_url) as (_, dump),
    ):
        encrypt_stream(dump, output_file, recipients)


def restore_database(database_url: str, dump_path: Path, identities: Sequence[str]) -> None:
    restore_options = ["--no-owner", "--no-privileges", "--no-comments", "--file=-"]
    psql_options = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-"]
    # The details of a failed statement can contain document text.
    psql_options += ["--quiet", f"--output={os.devnull}", "--set=VERBOSITY=terse"]

    def write_dump(target: IO[bytes]) -> None:
        with dump_path.open("rb") as dump_file, target:
            decrypt_stream(dump_file, target, identities)

    with (
        ThreadPoolExecutor(1) as executor,
        _run_tool("pg_restore", *restore_options) as (restore_input, script),
    ):
        writing = executor.submit(write_dump, restore_input)
        with _run_tool("psql", *psql_options, database_url=database_url) as (psql_input, _):
            for line in script:
                if line == _UNPORTABLE_STATEMENT:
                    break
                psql_input.write(line)
            shutil.copyfileobj(script, psql_input)
        writing.result()
