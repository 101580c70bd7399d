"""CORS for the origins of embedding applications, on the routes that accept embed users."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS
from citewell_common.http.endpoint import Endpoint
from citewell_control.auth.client_apps import repository
from citewell_control.auth.csrf import get_foreign_origin


def _is_embed_route(scope: Scope, method: str) -> bool:
    for route in scope["app"].router.routes:
        if route.matches({**scope, "method": method})[0] is Match.FULL:
            return (
                isinstance(route.app, Endpoint)
                and route.app.operation.public
                and route.app.operation.access.embed
            )
    return False


async def _get_allowed_origin(scope: Scope, headers: Headers, method: str) -> str | None:
    app: AppContext = scope["app"].state.app_context
    origin = get_foreign_origin(app, headers)
    if origin is None or not _is_embed_route(scope, method):
        return None
    try:
        return origin if await repository.is_origin_allowed(app.db, origin) else None
    except OUTAGE_ERRORS:
        # The request continues, and its handler reports the outage.
        return None


class EmbedCorsMiddleware:
    """Allows an origin that any application lists, since a preflight request identifies no application.

    `authenticate_caller` checks the origin against the token's application. Cross-origin cookies are never allowed.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._asgi_app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._asgi_app(scope, receive, send)
        headers = Headers(scope=scope)
        preflight_method = (
            headers.get("access-control-request-method") if scope["method"] == "OPTIONS" else None
        )
        origin = await _get_allowed_origin(scope, headers, preflight_method or scope["method"])
        if origin is None:
            return await self._asgi_app(scope, receive, send)

        async def send_with_cors_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                response_headers = MutableHeaders(scope=message)
                response_headers["access-control-allow-origin"] = origin
                response_headers["access-control-expose-headers"] = (
                    "retry-after, x-request-id, content-disposition"
                )
                response_headers.add_vary_header("origin")
            await send(message)

        asgi_app = self._asgi_app
        if preflight_method:
            preflight_headers = {
                "access-control-allow-methods": preflight_method,
                "access-control-allow-headers": headers.get("access-control-request-headers", ""),
                "access-control-max-age": "600",
            }
            asgi_app = Response(status_code=204, headers=preflight_headers)
        await asgi_app(scope, receive, send_with_cors_headers)
