"""SSRF protection for URLs that administrators configure: providers, catalogs and resolvers."""

import ipaddress
import socket
from typing import Any

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from citewell_contracts.problems import InvalidRequest

# Cloud metadata services that lie outside the link-local ranges.
_METADATA_ADDRESSES = frozenset(map(ipaddress.ip_address, ("fd00:ec2::254", "100.100.100.200")))


class AddressRefused(InvalidRequest):
    code = "ADDRESS_REFUSED"


def check_address(host: str) -> None:
    """Reject `host` if it is a link-local, metadata, multicast or unspecified IP address, in any notation."""
    try:
        literal = socket.getaddrinfo(host.partition("%")[0], None, flags=socket.AI_NUMERICHOST)[0][4][0]
    except (socket.gaierror, UnicodeError):
        return
    address = ipaddress.ip_address(literal)
    address = getattr(address, "ipv4_mapped", None) or address
    if (
        address.is_link_local
        or address.is_multicast
        or address.is_unspecified
        or address in _METADATA_ADDRESSES
    ):
        raise AddressRefused(f"{address} is a link-local or reserved address. Use the server's own address.")


def check_url(text: str) -> URL:
    """Validate the URL `text` without connecting. Host names are checked later, on each DNS resolution."""
    try:
        url = URL(text.strip())
        host = url.raw_host
    except ValueError as error:
        raise AddressRefused("The URL cannot be parsed. Use the form https://host/path.") from error
    if url.scheme not in ("http", "https") or not host:
        raise AddressRefused("The URL must start with http:// or https:// and name a host.")
    if url.user or url.password:
        raise AddressRefused("The URL must not contain a user name or password. Set the API key separately.")
    check_address(host)
    return url


class _CheckedResolver(aiohttp.ThreadedResolver):
    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await super().resolve(host, port, family)
        for result in results:
            check_address(result["host"])
        return results


async def _reject_redirects(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    response = await handler(request)
    if response.status in (301, 302, 303, 307, 308):
        response.close()
        raise AddressRefused(f"{request.url.host} answered with a redirect. Enter the final URL instead.")
    return response


def create_outbound_session(**options: Any) -> aiohttp.ClientSession:
    """Create an HTTP session that checks resolved addresses, rejects redirects and stores no cookies."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, resolver=_CheckedResolver()),
        cookie_jar=aiohttp.DummyCookieJar(),
        middlewares=(_reject_redirects,),
        **options,
    )
