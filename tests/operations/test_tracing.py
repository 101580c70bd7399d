"""OpenTelemetry trace export across services."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.api import KB_PATH, get_success_json
from tests.support.waiting import wait_until


def test_trace_propagates_across_services_and_excludes_user_text(stack_factory):
    request_bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            request_bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    def get_exported_spans():
        exports = (ExportTraceServiceRequest.FromString(body) for body in list(request_bodies))
        spans = [
            span
            for export in exports
            for resource_spans in export.resource_spans
            for span in resource_spans.scope_spans[0].spans
        ]
        assert len(spans) == 2
        return sorted(spans, key=lambda span: span.start_time_unix_nano)

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        exporter_environment = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
            "OTEL_BSP_SCHEDULE_DELAY": "100",
        }
        stack = stack_factory(
            exporter_environment | {"CITEWELL_TRACING": "true"}, services=("control", "knowledge"), workers=()
        )
        get_success_json(stack.create_client().get(KB_PATH, params={"query": "confidential"}))
        parent_span, child_span = wait_until(get_exported_spans)
        collector.shutdown()
    assert parent_span.name == child_span.name == f"GET {KB_PATH}"
    assert (child_span.trace_id, child_span.parent_span_id) == (parent_span.trace_id, parent_span.span_id)
    assert b"confidential" not in b"".join(request_bodies)
