"""The registry of a feature's HTTP handlers and hooks."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from fastapi import FastAPI
from starlette.responses import Response

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_common.registry import create_registration_decorator, merge_entries
from citewell_contracts.operations import AnyOperation, Operation, RequestT, ResponseT
from citewell_contracts.problems import Problem

Handler = Callable[
    [RequestContext, RequestT], Awaitable[ResponseT | Response] | AsyncGenerator[ResponseT, Any]
]
Hook = Callable[[AppContext], Awaitable[None]]
ProblemRenderer = Callable[[Problem], Response]
AppHook = Callable[[FastAPI], None]


@dataclass
class Router:
    """Each `routes.py` defines one, and the service's `app.py` lists them all."""

    handlers: dict[AnyOperation, Handler[Any, Any]] = field(default_factory=dict)
    startup_hooks: list[Hook] = field(default_factory=list)
    app_hooks: list[AppHook] = field(default_factory=list)
    readiness_checks: dict[str, Hook] = field(default_factory=dict)
    problem_renderers: dict[str, ProblemRenderer] = field(default_factory=dict)

    def handle_operation(
        self, operation: Operation[RequestT, ResponseT]
    ) -> Callable[[Handler[RequestT, ResponseT]], Handler[RequestT, ResponseT]]:
        """Register the handler of `operation`. If it returns events, the handler is an async generator."""
        return create_registration_decorator(self.handlers, operation)

    def register_startup_hook(self, hook: Hook) -> Hook:
        """Run `hook` in the API process before it accepts requests."""
        self.startup_hooks.append(hook)
        return hook

    def register_app_hook(self, hook: AppHook) -> AppHook:
        """Call `hook` with the FastAPI application, for example to add middleware."""
        self.app_hooks.append(hook)
        return hook

    def register_readiness_check(self, name: str) -> Callable[[Hook], Hook]:
        """Register a check that makes `/readyz` fail while it raises."""
        return create_registration_decorator(self.readiness_checks, name)

    def register_problem_renderer(self, path_prefix: str) -> Callable[[ProblemRenderer], ProblemRenderer]:
        """Render errors under `path_prefix` in a third-party protocol's format."""
        return create_registration_decorator(self.problem_renderers, path_prefix)

    def include_router(self, other: "Router") -> None:
        merge_entries(self.handlers, other.handlers)
        merge_entries(self.readiness_checks, other.readiness_checks)
        merge_entries(self.problem_renderers, other.problem_renderers)
        self.startup_hooks += other.startup_hooks
        self.app_hooks += other.app_hooks
