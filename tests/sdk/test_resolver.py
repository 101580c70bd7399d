"""The resolver's ASGI endpoint."""

import json

import httpx
import pytest

from citewell.resolver import Record, Resolver
from citewell_contracts.business import RESOLVER_AUDIENCE, sign_body

SECRET = "s" * 43
USER_CLAIMS = {"tenant": "tenant", "domain": "shop", "sub": "42"}
REFERENCE = {"sourceSystem": "shop", "resourceType": "order", "resourceId": "SO-1", "version": 1}
BODY = json.dumps({"references": [REFERENCE]}).encode()


async def post_signed_chunks(decide, chunks):
    async def iter_chunks():
        for chunk in chunks:
            yield chunk

    token = sign_body(SECRET, RESOLVER_AUDIENCE, b"".join(chunks), USER_CLAIMS)
    async with httpx.AsyncClient(transport=httpx.ASGITransport(Resolver(decide, SECRET, "tenant"))) as client:
        headers = {"authorization": f"Bearer {token}"}
        return await client.post("http://127.0.0.1/resolve", content=iter_chunks(), headers=headers)


async def test_resolver_reads_chunked_body():
    response = await post_signed_chunks(
        lambda user, _: Record(version=1, title="Order", text=user.subject), [BODY[:10], BODY[10:]]
    )
    assert response.json()["results"][0]["record"]["text"] == "42"


async def test_resolver_rejects_body_over_size_limit():
    response = await post_signed_chunks(pytest.fail, [b" " * 2**20, b" ", BODY])
    assert (response.status_code, response.json()["code"]) == (401, "UNAUTHENTICATED")
