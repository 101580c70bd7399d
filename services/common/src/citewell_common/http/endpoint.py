"""Serves one operation: authenticates and authorizes the caller, decodes the request and runs the handler."""

import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Mapping
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS
from citewell_common.disk import ensure_disk_space
from citewell_common.http.context import RequestContext
from citewell_common.http.decoding import decode_request, read_body
from citewell_common.http.router import Handler
from citewell_common.http.streaming import cancel_on_disconnect, create_event_stream
from citewell_common.rpc.nonces import NonceStore
from citewell_common.uploads import build_too_large_error, spool_upload
from citewell_contracts.access import Caller
from citewell_contracts.operations import AnyOperation
from citewell_contracts.signing import OWNERSHIP_HEADER, CallerNotAllowed, VerifiedSignature, Verifier
from citewell_contracts.wire import Wire


@dataclass(frozen=True)
class PublicApi:
    """The operations and hooks with which Control serves the public port."""

    operations: Collection[AnyOperation]
    # Returns None if the request has no credential.
    authenticate_caller: Callable[[RequestContext], Awaitable[Caller | None]]
    # Wraps the handler of a public operation. The handler is None if another service owns the operation.
    wrap_handler: Callable[[AnyOperation, Handler[Any, Any] | None], Handler[Any, Any]]
    # For anonymous operations with their own credential: rejects a request before its body is read.
    credential_checks: Mapping[AnyOperation, Callable[[RequestContext], Awaitable[object]]]


class InternalAuthenticator:
    def __init__(self, app: AppContext) -> None:
        self._verifier = Verifier(app.name, app.settings.verify_keys)
        self.nonces = NonceStore(app.redis, app.name)

    async def authenticate_request(self, context: RequestContext) -> VerifiedSignature:
        scope = context.http_request.scope
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        path, query = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("latin-1")
        signature = self._verifier.verify_request(scope["method"], path, query, headers)
        if signature.sender not in context.operation.callers:
            raise CallerNotAllowed(f"The {signature.sender} service may not call {context.operation}.")
        await self.nonces.consume_nonce(signature.nonce, signature.signed_at_millis)
        context.authenticated_caller, context.sender = signature.caller, signature.sender
        return signature

    async def aclose(self) -> None:
        await self.nonces.aclose()


class Endpoint:
    def __init__(
        self, operation: AnyOperation, handler: Handler[Any, Any], public_api: PublicApi | None
    ) -> None:
        self.operation = operation
        self._handler = handler
        self._public_api = public_api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._serve_request(scope, receive, send)
        except OUTAGE_ERRORS:
            # PostgreSQL stops when its disk is full, so name that cause instead of the outage.
            ensure_disk_space(scope["app"].state.app_context.settings)
            raise

    async def _serve_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["operation"] = self.operation
        call = RequestContext(
            scope["app"].state.app_context,
            operation=self.operation,
            http_request=Request(scope, receive, send),
        )
        signature = await self._authorize_request(call)
        async with AsyncExitStack() as exit_stack:
            state, caller = scope["app"].state, call.authenticated_caller
            if caller:
                await exit_stack.enter_async_context(state.admission.admit_request(caller.tenant_id))
            request = await self._read_request(call, signature, exit_stack)
            async with state.scheduler.hold_slot(caller.tenant_id) if caller else nullcontext():
                response = await self._build_response(call, request)
            response.headers.update(call.response_headers)
            if signature and call.ownerships:
                response.headers[OWNERSHIP_HEADER] = to_json(call.ownerships, ensure_ascii=True).decode()
            await response(scope, receive, send)

    async def _authorize_request(self, context: RequestContext) -> VerifiedSignature | None:
        signature, access = None, self.operation.access
        if self._public_api is None:
            signature = await context.app.get_singleton(InternalAuthenticator).authenticate_request(context)
        elif not access.anonymous:
            # The tenant is not known yet, so a burst queues by credential instead of in the database pool.
            headers, state = context.http_request.headers, context.http_request.app.state
            credential_hash = str(hash(headers.get("authorization") or headers.get("cookie")))
            async with state.authentication_scheduler.hold_slot(credential_hash):
                context.authenticated_caller = await self._public_api.authenticate_caller(context)
        elif credential_check := self._public_api.credential_checks.get(self.operation):
            await credential_check(context)
        if not access.anonymous:
            access.check_caller(context.caller)
        return signature

    async def _read_request(
        self, context: RequestContext, signature: VerifiedSignature | None, exit_stack: AsyncExitStack
    ) -> Wire:
        operation, http_request = self.operation, context.http_request
        if int(http_request.headers.get("content-length", 0)) > operation.body_limit:
            raise build_too_large_error(operation.body_limit)
        if operation.sends == "bytes":
            ensure_disk_space(context.app.settings, int(http_request.headers.get("content-length", 0)))
            context.upload = await exit_stack.enter_async_context(
                spool_upload(http_request.stream(), operation.body_limit)
            )
        elif operation.sends == "json" or signature:
            context.body = await read_body(http_request, operation.body_limit)
        if signature:
            signature.check_body(
                context.upload.sha256 if context.upload else hashlib.sha256(context.body).digest()
            )
        request: Wire = decode_request(operation, http_request, context.body)
        return request

    async def _build_response(self, context: RequestContext, request: Wire) -> Response:
        operation = self.operation
        pending_result: Any = self._handler(context, request)
        if isinstance(pending_result, AsyncGenerator):
            return create_event_stream(pending_result)
        result = await (
            cancel_on_disconnect(context.http_request.receive, pending_result)
            if operation.cancellable
            else pending_result
        )
        if isinstance(result, Response):
            return result
        if operation.status == 204:
            return Response(status_code=204)
        return Response(to_json(result), operation.status, media_type="application/json")
