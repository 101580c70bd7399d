"""Runs a service's Alembic migrations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files

from alembic import command, context
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, NullPool, create_engine, text

from citewell_common.db.database import build_engine_url
from citewell_common.db.tables import VECTOR_TABLE_PREFIX

_MIN_SERVER_VERSION = (15,)


def _get_script_location(package: str) -> str:
    return str(files(package) / "migrations")


def get_head_revision(package: str) -> str | None:
    return ScriptDirectory(_get_script_location(package)).get_current_head()


@contextmanager
def open_alembic_config(package: str, database_url: str) -> Iterator[Config]:
    config = Config()
    config.set_main_option("script_location", _get_script_location(package).replace("%", "%%"))
    with create_engine(build_engine_url(database_url), poolclass=NullPool).begin() as connection:
        if (version := connection.dialect.server_version_info or ()) < _MIN_SERVER_VERSION:
            raise SystemExit(
                f"Citewell requires PostgreSQL 15 or newer, but the server has version {version[0]}."
            )
        # Serialize replicas that start at the same time.
        connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('citewell migrations'))"))
        config.attributes["connection"] = connection
        yield config


def upgrade_schema(package: str, database_url: str, revision: str = "head") -> None:
    with open_alembic_config(package, database_url) as config:
        command.upgrade(config, revision)


def check_schema(package: str, database_url: str, metadata: Sequence[MetaData]) -> None:
    """Upgrade to the head revision, then raise if the schema differs from `metadata`."""
    upgrade_schema(package, database_url)
    with open_alembic_config(package, database_url) as config:
        config.attributes["metadata"] = metadata
        command.check(config)


def run_environment() -> None:
    """Run the migrations that Alembic selected. Each service's `migrations/env.py` calls this."""
    attributes = context.config.attributes
    context.configure(
        connection=attributes["connection"],
        target_metadata=attributes.get("metadata"),
        include_name=lambda name, kind, _: kind != "table" or not str(name).startswith(VECTOR_TABLE_PREFIX),
    )
    with context.begin_transaction():
        context.run_migrations()
