"""Builds a service's FastAPI application from its `ServiceDefinition`."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.routing import Route

from citewell_common.definition import ServiceDefinition
from citewell_common.http import health
from citewell_common.http.admission import PROCESS_LIMIT_FACTOR, AdmissionController
from citewell_common.http.dispatch import ServiceApplication
from citewell_common.http.endpoint import Endpoint
from citewell_common.http.middleware import PROBE_PATHS, RequestMiddleware
from citewell_common.http.router import Router
from citewell_common.http.tracing import TracingMiddleware
from citewell_common.maintenance.replicas import announce_keys
from citewell_common.scheduling import TenantScheduler
from citewell_common.settings import ServiceSettings


class UnguardedRoute(RuntimeError):
    """A route is not a declared operation, and so has no access rule."""


def create_app(definition: ServiceDefinition, settings: ServiceSettings) -> FastAPI:
    router = definition.build_router()

    @asynccontextmanager
    async def run_lifespan(asgi_app: FastAPI) -> AsyncIterator[None]:
        reject_unguarded_routes(asgi_app)
        async with definition.open_app_context(settings) as app:
            asgi_app.state.app_context = app
            app.spawn_task(announce_keys(app, "server"))
            await health.run_checks(app, {})
            for hook in router.startup_hooks:
                await hook(app)
            yield

    asgi_app = ServiceApplication(lifespan=run_lifespan, openapi_url=None, redirect_slashes=False)
    asgi_app.state.readiness_checks = router.readiness_checks
    for endpoint in sorted(_build_endpoints(definition, router), key=_get_route_sort_key):
        operation = endpoint.operation
        asgi_app.router.routes.append(Route(operation.path, endpoint, methods=[operation.method]))
    asgi_app.router.routes += [Route("/healthz", health.get_liveness), Route("/readyz", health.get_readiness)]
    asgi_app.state.admission = AdmissionController(settings.max_requests_in_flight)
    asgi_app.state.scheduler = TenantScheduler(settings.tenant_slots)
    asgi_app.state.authentication_scheduler = TenantScheduler(2 * settings.tenant_slots)
    asgi_app.add_middleware(
        RequestMiddleware, PROCESS_LIMIT_FACTOR * settings.max_requests_in_flight, router.problem_renderers
    )
    if settings.tracing:
        asgi_app.add_middleware(TracingMiddleware, definition.name)
    for app_hook in router.app_hooks:
        app_hook(asgi_app)
    return asgi_app


def _build_endpoints(definition: ServiceDefinition, router: Router) -> Iterator[Endpoint]:
    public_api = definition.load_public_api() if definition.load_public_api else None
    for operation, handler in router.handlers.items():
        if public_api is None or operation not in public_api.operations:
            yield Endpoint(operation, handler, None)
    if public_api:
        for operation in public_api.operations:
            local_handler = router.handlers.get(operation)
            if local_handler or operation.owner is not definition.name:
                yield Endpoint(operation, public_api.wrap_handler(operation, local_handler), public_api)


def _get_route_sort_key(endpoint: Endpoint) -> tuple[int, list[bool]]:
    """Sort literal path segments first, so that `/memories/recall` does not match `/memories/{id}`."""
    operation = endpoint.operation
    return len(operation.path_fields), ["{" in segment for segment in operation.path.split("/")]


def reject_unguarded_routes(asgi_app: FastAPI) -> None:
    """Raise `UnguardedRoute` if `asgi_app` has a route other than a declared operation or a health probe."""
    for route in asgi_app.router.routes:
        if not (isinstance(route, Route) and (isinstance(route.app, Endpoint) or route.path in PROBE_PATHS)):
            raise UnguardedRoute(f"{route} has no access rule. Declare it as an Operation.")
