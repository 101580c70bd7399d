"""Dispatches a request to its route."""

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from citewell_contracts.problems import MethodNotAllowed, NotFound


class _Dispatcher:
    """Finds a path without parameters by one lookup. The router tries each route's pattern in turn."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._literal_endpoints = {
            (method, route.path): route.app
            for route in router.routes
            if isinstance(route, Route) and not route.param_convertors
            for method in route.methods or ()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (
            endpoint := self._literal_endpoints.get((scope["method"], scope["path"]))
        ):
            return await endpoint(scope, receive, send)
        try:
            await self._router(scope, receive, send)
        except HTTPException as error:
            if error.status_code == 405:
                raise MethodNotAllowed(
                    f"Method {scope['method']} is not allowed on this path. See /openapi.json."
                ) from None
            raise NotFound("No route matches this path. See /openapi.json.") from None


class ServiceApplication(FastAPI):
    """An application without FastAPI's default middleware, since `RequestMiddleware` renders every error."""

    def build_middleware_stack(self) -> ASGIApp:
        app: ASGIApp = _Dispatcher(self.router)
        for middleware_class, args, kwargs in reversed(self.user_middleware):
            app = middleware_class(app, *args, **kwargs)
        return app
