"""The Alembic environment of the Runtime service."""

from citewell_common.db.migrations import run_environment

run_environment()
