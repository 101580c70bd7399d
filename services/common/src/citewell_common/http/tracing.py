"""Records one OpenTelemetry span per request, exported as the OTEL_* variables configure.

The tracer provider is not global: that would enable the libraries' own spans, which record paths, queries
and error messages, and so would export user text.
"""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from citewell_common.http.middleware import PROBE_PATHS
from citewell_common.observability.logs import request_id, trace_headers


class TracingMiddleware:
    def __init__(self, app: ASGIApp, service_name: str) -> None:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        self._inner_app = app
        self._provider = TracerProvider(
            resource=Resource.create({"service.name": f"citewell-{service_name}"})
        )
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("citewell")
        self._propagator = TraceContextTextMapPropagator()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context

        if scope["type"] != "http" or scope["path"] in PROBE_PATHS:
            return await self._inner_app(scope, receive, send)
        span = self._tracer.start_span("", self._propagator.extract(Headers(scope=scope)), SpanKind.SERVER)
        outgoing_headers: dict[str, str] = {}
        self._propagator.inject(outgoing_headers, set_span_in_context(span))
        trace_headers.set(outgoing_headers)

        async def send_with_status(message: Message) -> None:
            if message["type"] == "http.response.start":
                span.set_attribute("http.response.status_code", message["status"])
                span.set_status(StatusCode.ERROR if message["status"] >= 500 else StatusCode.UNSET)
            await send(message)

        try:
            await self._inner_app(scope, receive, send_with_status)
        finally:
            span.update_name(str(scope.get("operation", "unrouted")))
            span.set_attribute("citewell.request_id", request_id.get())
            span.end()
