"""The Alembic environment of the Control service."""

from citewell_common.db.migrations import run_environment

run_environment()
