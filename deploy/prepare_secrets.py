"""Generates a Compose deployment's secrets if there are none, and gives each container only its own.

Compose reads `env_file` before any container runs, so the variables go into a launch script in each
container's volume instead. The arguments are the secrets directory and the parent of those volumes.
"""

import os
import shlex
import sys
from pathlib import Path

from citewell_cli.launcher import env_files
from citewell_cli.launcher.keys import KEYS_FILE
from citewell_cli.maintenance.deployment import create_secrets

# Docker passes the host's proxy to every container. It reaches neither the bundled S3 server nor the host.
PROXY_EXEMPTION = (
    'no_proxy="${no_proxy:-${NO_PROXY:-localhost}},s3,host.docker.internal"; '
    'export no_proxy NO_PROXY="$no_proxy"'
)


def write_launch_script(variables: dict[str, str], volume: Path) -> None:
    exports = [f"export {shlex.quote(f'{name}={value}')}" for name, value in variables.items()]
    temporary_path = volume / "launch.new"
    temporary_path.write_text("\n".join([*exports, PROXY_EXEMPTION, 'exec "$@"\n']))
    # The images run as different users, and only one service mounts the volume.
    temporary_path.chmod(0o644)
    temporary_path.replace(volume / "launch")


def main(secrets_directory: Path, volumes_directory: Path) -> None:
    if not (secrets_directory / KEYS_FILE).exists():
        create_secrets(secrets_directory)
        # Docker creates a missing directory as root, with a mode that every user can read.
        secrets_directory.chmod(0o700)
        owner = secrets_directory.parent.stat()
        for path in (*secrets_directory.iterdir(), secrets_directory):
            os.chown(path, owner.st_uid, owner.st_gid)
        print(f"The administrator's API key is `api_key` in deploy/secrets/{KEYS_FILE}")
    for volume in volumes_directory.iterdir():
        write_launch_script(env_files.read_variables(secrets_directory, volume.name), volume)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
