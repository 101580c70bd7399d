"""Turns a function into a resolver endpoint, and creates embed tokens."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable, MutableMapping, Sequence
from typing import Any

import jwt
from pydantic_core import to_json

from citewell_contracts import problems
from citewell_contracts.body import read_limited_body
from citewell_contracts.business import (
    Record,
    Resolution,
    ResolveReply,
    ResolveRequest,
    ResolverUser,
    Verdict,
    WantedRecord,
    verify_user,
)

__all__ = ["Record", "Resolver", "ResolverUser", "Verdict", "WantedRecord", "embed_token"]

Decision = Record | Verdict | None
DecisionFunction = Callable[[ResolverUser, WantedRecord], Decision | Awaitable[Decision]]
AsgiMessage = MutableMapping[str, Any]
_MAX_BODY_BYTES = 2**20


class Resolver:
    """An ASGI endpoint: `app.add_route("/resolve", Resolver(decide, secret, tenant), methods=["POST"])`.

    `decide(user, reference)` returns the `Record` as `user` may currently see it, or a `Verdict` that withholds
    it. None means `Verdict.DENIED`. `decide` may be async; a synchronous function runs in a thread.
    """

    def __init__(self, decide: DecisionFunction, secret: str, tenant: str) -> None:
        self._decide = decide
        self._secret = secret
        self._tenant = tenant

    async def resolve(self, authorization: str, body: bytes) -> bytes:
        """Return the JSON response body, for use without ASGI. Raise `Unauthenticated` for an invalid token."""
        user = verify_user(self._secret, body, authorization.removeprefix("Bearer "))
        if user.tenant != self._tenant:
            raise problems.Unauthenticated("The token's `tenant` claim is not this resolver's tenant.")
        references = ResolveRequest.model_validate_json(body).references
        decisions = await asyncio.to_thread(
            lambda: [self._decide(user, reference) for reference in references]
        )
        results = await asyncio.gather(*map(_build_resolution, references, decisions))
        return ResolveReply(results=results).model_dump_json(exclude_none=True).encode()

    async def __call__(
        self,
        scope: AsgiMessage,
        receive: Callable[[], Awaitable[AsgiMessage]],
        send: Callable[[AsgiMessage], Awaitable[None]],
    ) -> None:
        authorization = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
        try:
            body = await read_limited_body(_iter_body_chunks(receive), _MAX_BODY_BYTES, _create_size_error)
            response_body = await self.resolve(authorization, body)
            status, media_type = 200, "application/json"
        except problems.Unauthenticated as problem:
            response_body = to_json(problem.to_document())
            status, media_type = problem.status, problems.MEDIA_TYPE
        headers = [(b"content-type", media_type.encode())]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": response_body})


async def _iter_body_chunks(receive: Callable[[], Awaitable[AsgiMessage]]) -> AsyncIterator[bytes]:
    has_more_body = True
    while has_more_body:
        message = await receive()
        has_more_body = message.get("more_body", False)
        yield message.get("body", b"")


def _create_size_error() -> problems.Unauthenticated:
    return problems.Unauthenticated(f"The body exceeds {_MAX_BODY_BYTES} bytes, so it cannot be verified.")


async def _build_resolution(reference: WantedRecord, result: Decision | Awaitable[Decision]) -> Resolution:
    decision = await result if inspect.isawaitable(result) else result
    if isinstance(decision, Record):
        return Resolution(**dict(reference), verdict=Verdict.OK, record=decision)
    return Resolution(**dict(reference), verdict=decision or Verdict.DENIED)


def embed_token(
    app_id: str, secret: str, subject: str, groups: Sequence[str] = (), seconds: int = 600
) -> str:
    """Create a token for the user `subject` of an embedding application. Call this only on your server."""
    claims = {"iss": app_id, "aud": "citewell", "sub": subject, "exp": int(time.time()) + seconds}
    return jwt.encode(claims | ({"groups": list(groups)} if groups else {}), jwt.Key.load(secret, "HS256"))
