"""The local stack's Valkey server. It persists nothing, since all durable state is in PostgreSQL."""

import socket
from pathlib import Path

from citewell_cli import paths
from citewell_cli.launcher import programs
from citewell_cli.launcher.ports import LOOPBACK, allocate_port
from citewell_cli.launcher.supervisor import ChildProcess


class Valkey:
    def __init__(self, directory: Path, password: str) -> None:
        self.port = allocate_port()
        self._directory = directory
        self._password = password

    def build_redis_url(self, database: int = 0) -> str:
        return f"redis://:{self._password}@{LOOPBACK}:{self.port}/{database}"

    def prepare_child(self, databases: int = 16) -> ChildProcess:
        """Write the configuration file, and return the server's process specification."""
        self._directory.mkdir(mode=0o700, exist_ok=True)
        settings = {
            "bind": LOOPBACK,
            "port": self.port,
            "requirepass": self._password,
            "databases": databases,
            "save": "",
            # An evicted nonce could be replayed.
            "maxmemory-policy": "noeviction",
        }
        config_path = self._directory / "valkey.conf"
        paths.write_private_file(
            config_path, "".join(f'{name} "{value}"\n' for name, value in settings.items())
        )
        command = [programs.install_servers() / "valkey-server", config_path]
        return ChildProcess(
            "valkey", command, self._directory, {"LC_ALL": "C"}, readiness_probe=self._is_ready
        )

    def _is_ready(self) -> bool:
        try:
            with socket.create_connection((LOOPBACK, self.port), timeout=5) as connection:
                connection.sendall(f"AUTH {self._password}\r\n".encode())
                return connection.recv(16).startswith(b"+OK")
        except OSError:
            return False
