"""Installs server programs from conda-forge into the cache directory, which all home directories share."""

from collections.abc import Sequence
from pathlib import Path

from citewell_cli import paths
from citewell_cli.errors import CommandError
from citewell_common.conda import InstallationFailed, install_environment


def install_servers() -> Path:
    """Install `postgres` (with pgvector), its tools and `valkey-server` once, and return their directory."""
    return install_packages("servers-pg18", ["postgresql 18.*", "pgvector >=0.8", "valkey-server"])


def install_packages(environment_name: str, specs: Sequence[str]) -> Path:
    """Install `specs` as the conda environment `environment_name` once, and return its `bin` directory."""
    prefix = paths.get_cache_directory() / environment_name
    try:
        install_environment(prefix, specs)
    except InstallationFailed as error:
        raise CommandError(str(error)) from error
    return prefix / "bin"
