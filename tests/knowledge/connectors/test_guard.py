"""The address guard. Forbidden addresses are tested without any connection: as values, or with a scripted transport."""

import ipaddress
import socket

import httpx
import pytest

from citewell_common.outbound import AddressRefused
from citewell_knowledge.connectors.base import ConnectorEnvironment
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.connectors.http import HttpClient

PUBLIC_ADDRESS = "93.184.215.14"
PRIVATE_ADDRESSES = [
    "127.0.0.1",
    "::1",
    "10.1.2.3",
    "192.168.0.1",
    "100.64.0.1",
    "fd12::1",
    "::ffff:10.1.2.3",
    "64:ff9b::a01:203",
    "2002:a01:203::",
]
FORBIDDEN_ADDRESSES = [
    "169.254.169.254",
    "fe80::1",
    "::ffff:169.254.1.1",
    "64:ff9b::a9fe:a9fe",
    "0.0.0.0",
    "::",
    "224.0.0.1",
    "100.100.100.200",
    "fd00:ec2::254",
]


@pytest.mark.parametrize("address", PRIVATE_ADDRESSES)
def test_private_address_requires_permission_and_unreserved_port(address):
    with pytest.raises(AddressRefused, match="INSTALLATION_MANAGE"):
        AccessGuard().check_endpoint(address, 443)
    guard = AccessGuard(allows_private_addresses=True, reserved_ports={5432})
    guard.check_endpoint(address, 443)
    with pytest.raises(AddressRefused, match="reserved"):
        guard.check_endpoint(address, 5432)


@pytest.mark.parametrize("address", FORBIDDEN_ADDRESSES)
def test_link_local_and_metadata_addresses_are_always_refused(address):
    networks = [ipaddress.ip_network("0.0.0.0/0"), ipaddress.ip_network("::/0")]
    with pytest.raises(AddressRefused):
        AccessGuard(allows_private_addresses=True, allowed_networks=networks).check_endpoint(address, 80)


def test_allowed_network_admits_only_its_addresses():
    guard = AccessGuard(allowed_networks=[ipaddress.ip_network("10.1.0.0/16")], reserved_ports={8000})
    guard.check_endpoint("10.1.2.3", 445)
    guard.check_endpoint(PUBLIC_ADDRESS, 8000)
    with pytest.raises(AddressRefused):
        guard.check_endpoint("10.2.0.1", 445)


@pytest.fixture
def scripted_network(monkeypatch):
    """Replace DNS and httpx's network transport. Return the addresses by host, and the requests that were sent."""
    addresses_by_host, requests = {}, []

    def answer_request(request):
        requests.append(request)
        is_redirect = request.url.path == "/redirect"
        return (
            httpx.Response(302, headers={"location": "https://other.test/"})
            if is_redirect
            else httpx.Response(200, json={})
        )

    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, port, **_: [
            (0, 0, 0, "", (address, port)) for address in addresses_by_host.get(host, [host])
        ],
    )
    monkeypatch.setattr(httpx, "HTTPTransport", lambda **_: httpx.MockTransport(answer_request))
    return addresses_by_host, requests


@pytest.mark.parametrize("addresses", [["10.1.2.3"], ["169.254.169.254"], [PUBLIC_ADDRESS, "127.0.0.1"]])
def test_redirect_target_is_resolved_and_checked(scripted_network, addresses, tmp_path, exit_stack):
    addresses_by_host, requests = scripted_network
    addresses_by_host |= {"site.test": [PUBLIC_ADDRESS], "other.test": addresses}
    client = HttpClient(ConnectorEnvironment(AccessGuard(), tmp_path, exit_stack), "https://site.test")
    with pytest.raises(AddressRefused):
        client.request_json("/redirect")
    assert len(requests) == 1


def test_connection_uses_checked_address_after_dns_changes(scripted_network, tmp_path, exit_stack):
    addresses_by_host, requests = scripted_network
    client = HttpClient(ConnectorEnvironment(AccessGuard(), tmp_path, exit_stack), "https://site.test")
    for address in (PUBLIC_ADDRESS, "127.0.0.1"):
        addresses_by_host["site.test"] = [address]
        client.request_json("/")
    targets = {
        (request.url.host, request.headers["host"], request.extensions["sni_hostname"])
        for request in requests
    }
    assert targets == {(PUBLIC_ADDRESS, "site.test", "site.test")}
