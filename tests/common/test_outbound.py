import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from citewell_common.outbound import AddressRefused, check_url, create_outbound_session


@pytest.mark.parametrize(
    "url",
    [
        "http://169.254.1.1/v1",
        "http://2851995905/",
        "http://0xa9fe0101/",
        "http://[fe80::1]/",
        "http://[::ffff:169.254.1.1]/",
        "http://0.0.0.0:80/",
        "file:///etc/hosts",
        "https://user:key@provider.example/",
        "provider.example",
    ],
)
def test_check_url_rejects_reserved_and_malformed_urls(url):
    with pytest.raises(AddressRefused):
        check_url(url)


@pytest.mark.parametrize(
    "url", ["https://provider.example/v1", "http://127.0.0.1:11434/v1", "http://10.0.0.5/"]
)
def test_check_url_accepts_host_names_and_private_addresses(url):
    assert str(check_url(url)) == url


async def test_outbound_session_rejects_redirects():
    requested_paths = []

    async def redirect_request(request):
        requested_paths.append(request.path)
        raise web.HTTPTemporaryRedirect("/elsewhere")

    app = web.Application()
    app.router.add_get("/{any}", redirect_request)
    async with TestServer(app) as server, create_outbound_session() as session:
        with pytest.raises(AddressRefused, match="redirect"):
            await session.get(server.make_url("/first"))
    assert requested_paths == ["/first"]
