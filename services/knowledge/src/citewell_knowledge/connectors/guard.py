"""Limits the directories and network addresses that a connector may access."""

import ipaddress
import socket
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, IPvAnyNetwork

from citewell_common.context import AppContext
from citewell_common.outbound import AddressRefused, check_address
from citewell_common.settings import Settings
from citewell_contracts.knowledge.connectors import SourceUnavailable
from citewell_contracts.problems import InvalidRequest

# Intranet servers use these too, so they are not reserved even if a service is behind a proxy on one of them.
_WEB_PORTS = frozenset({80, 443})
_DEFAULT_PORTS = {"postgresql": 5432, "redis": 6379, "rediss": 6379}
_NAT64_NETWORK = ipaddress.IPv6Network("64:ff9b::/96")


class ConnectorSettings(Settings):
    connector_directories: list[Path] = Field(default_factory=list)
    connector_networks: list[IPvAnyNetwork] = Field(default_factory=list)
    connector_reserved_ports: list[int] = Field(default_factory=list)


@dataclass(frozen=True)
class AccessGuard:
    allows_private_addresses: bool = False
    allowed_networks: Sequence[ipaddress.IPv4Network | ipaddress.IPv6Network] = ()
    # The ports of Citewell's own processes, which are refused on every non-public address.
    reserved_ports: Collection[int] = ()
    allowed_directories: Sequence[Path] = ()

    @classmethod
    def from_settings(cls, app: AppContext, *, allows_private_addresses: bool) -> Self:
        settings, service = app.get_settings(ConnectorSettings), app.settings
        urls = map(urlsplit, (service.database_url, service.redis_url, *service.peers.values()))
        ports = {
            service.port,
            service.metrics_port,
            *(url.port or _DEFAULT_PORTS.get(url.scheme) for url in urls),
        }
        reserved_ports = {port for port in ports - _WEB_PORTS if port} | {*settings.connector_reserved_ports}
        return cls(
            allows_private_addresses,
            settings.connector_networks,
            reserved_ports,
            settings.connector_directories,
        )

    def check_directory(self, path: str) -> Path:
        """Return `path` without symbolic links. Raise `InvalidRequest` unless it is in an allowed directory."""
        resolved_path = Path(path).resolve()
        if not any(resolved_path.is_relative_to(root.resolve()) for root in self.allowed_directories):
            raise InvalidRequest(
                "`path` is not in a directory that connectors may read. "
                "The operator lists those in CITEWELL_CONNECTOR_DIRECTORIES."
            )
        return resolved_path

    def check_endpoint(self, ip_literal: str, port: int) -> None:
        """Raise `AddressRefused` if a connection to `ip_literal` and `port` is forbidden."""
        address = ipaddress.ip_address(ip_literal)
        if isinstance(address, ipaddress.IPv6Address):
            is_nat64 = address in _NAT64_NETWORK
            address = (
                ipaddress.IPv4Address(address.packed[-4:])
                if is_nat64
                else address.ipv4_mapped or address.sixtofour or address
            )
        check_address(str(address))
        if address.is_global:
            return
        if port in self.reserved_ports:
            raise AddressRefused(f"Port {port} of a private address is reserved for Citewell's own services.")
        if not self.allows_private_addresses and not any(
            address in network for network in self.allowed_networks
        ):
            raise AddressRefused(
                "The host has a loopback or private address. That requires the INSTALLATION_MANAGE right, "
                "or its network in CITEWELL_CONNECTOR_NETWORKS."
            )

    def resolve_host(self, host: str, port: int) -> list[str]:
        """Resolve and check `host`. Connect only to the returned addresses, since a second lookup may differ."""
        try:
            results = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (socket.gaierror, UnicodeError):
            raise SourceUnavailable(f"The host name {host!r} cannot be resolved.") from None
        addresses = list(dict.fromkeys(str(result[4][0]) for result in results))
        for address in addresses:
            self.check_endpoint(address, port)
        # IPv4 first, because a protocol client that takes one address uses the first.
        return sorted(addresses, key=lambda address: ":" in address)
