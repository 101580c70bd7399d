"""Installs conda-forge packages into a directory. As a program: `python -m citewell_common.conda PREFIX SPEC...`."""

import asyncio
import fcntl
import os
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_MARKER_NAME = ".installed"


class InstallationFailed(Exception):
    """Packages could not be resolved or downloaded."""


def is_installed(prefix: Path) -> bool:
    return (prefix / _MARKER_NAME).exists()


def install_environment(prefix: Path, specs: Sequence[str]) -> None:
    """Install `specs` as the conda environment `prefix`, unless it exists. Processes may call this concurrently."""
    if is_installed(prefix):
        return
    # The user that PostgreSQL runs as must be able to read what is created here.
    previous_umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / "install.lock").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if not is_installed(prefix):
                shutil.rmtree(prefix, ignore_errors=True)
                # Use a new thread, since the calling thread may already run an event loop.
                with ThreadPoolExecutor(1) as executor:
                    executor.submit(asyncio.run, _download_packages(specs, prefix)).result()
                (prefix / _MARKER_NAME).touch()
    finally:
        os.umask(previous_umask)


async def _download_packages(specs: Sequence[str], prefix: Path) -> None:
    import rattler

    package_names = ", ".join(spec.split()[0] for spec in specs)
    print(
        f"Downloading {package_names} from conda-forge into {prefix} (first use only)",
        file=sys.stderr,
        flush=True,
    )
    download_directory = prefix.parent / "downloads"
    # The system's trust store respects SSL_CERT_FILE, which a TLS-intercepting proxy requires.
    client = rattler.Client.from_config(rattler.Config.from_toml('tls-root-certs = "system"'))
    try:
        records = await rattler.solve(
            [os.environ.get("CITEWELL_CONDA_CHANNEL") or "conda-forge"],
            specs,
            gateway=rattler.Gateway(
                cache_dir=download_directory / "index", client=client, show_progress=True
            ),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=download_directory / "packages", client=client)
    except Exception as error:  # rattler's errors share no narrower base class.
        # rattler's thread still needs the interpreter after it reports an error, and aborts if that has exited.
        await asyncio.sleep(0.5)
        raise InstallationFailed(
            f"Could not download {package_names} from conda-forge: {error}\n"
            "Check the network, HTTPS_PROXY and SSL_CERT_FILE, or name a mirror in CITEWELL_CONDA_CHANNEL."
        ) from error
    shutil.rmtree(download_directory)


if __name__ == "__main__":
    try:
        install_environment(Path(sys.argv[1]), sys.argv[2:])
    except InstallationFailed as failure:
        sys.exit(" ".join(str(failure).split()))
