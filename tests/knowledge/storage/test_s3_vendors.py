"""The documented rules of hosted object stores, applied by a scripted HTTP proxy."""

import base64
import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from citewell_knowledge.storage.s3 import S3Store


class StrictStoreHandler(BaseHTTPRequestHandler):
    """Requires virtual hosting (OSS, OBS) and a checksum (Object Lock), and cannot list versions (R2)."""

    protocol_version = "HTTP/1.1"

    def handle_request(self):
        url, objects = urlsplit(self.path), self.server.objects
        query = parse_qs(url.query, keep_blank_values=True)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        key = url.path.lstrip("/")
        if not url.hostname.startswith("bucket."):
            return self.send_error_code(403, "SecondLevelDomainForbidden")
        if "versions" in query or "versionId" in query:
            return self.send_error_code(501, "NotImplemented")
        if self.command == "PUT":
            if self.headers["content-md5"] != base64.b64encode(hashlib.md5(body).digest()).decode():
                return self.send_error_code(400, "InvalidRequest")
            objects[key] = body
        elif self.command == "DELETE":
            del objects[key]
        keys = (
            [name for name in objects if name.startswith(query["prefix"][0])] if "list-type" in query else []
        )
        entries = "".join(f"<Contents><Key>{name}</Key></Contents>" for name in keys)
        self.send_xml(200, f"<Result>{entries}</Result>")

    do_GET = do_PUT = do_POST = do_DELETE = handle_request

    def send_error_code(self, status, code):
        self.send_xml(status, f"<Error><Code>{code}</Code></Error>")

    def send_xml(self, status, text):
        self.send_response(status)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture
def objects(monkeypatch):
    """The objects of a server that receives every HTTP request, whatever its host name."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StrictStoreHandler) as server:
        server.objects = {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        proxy_url = f"http://127.0.0.1:{server.server_port}"
        for name, value in {"http_proxy": proxy_url, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
            monkeypatch.setenv(name, "test")
        yield server.objects
        server.shutdown()


@pytest.mark.parametrize(
    ("host", "expected_prefix"),
    [
        ("oss-cn-hangzhou.aliyuncs.com", "bucket."),
        ("obs.cn-north-4.myhuaweicloud.com", "bucket."),
        ("store.invalid", ""),
    ],
)
def test_addressing_style_follows_vendor(objects, monkeypatch, host, expected_prefix):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://{host}")
    url = S3Store("bucket")._client.generate_presigned_url("get_object", {"Bucket": "bucket", "Key": "a"})
    assert urlsplit(url).hostname == expected_prefix + host


def test_store_writes_and_purges_under_vendor_rules(objects, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "http://store.invalid")
    store, content = S3Store("bucket", addressing_style="virtual"), bytes(9 << 20)
    for key in ("a/b", "a/b0"):
        store.put_object(key, io.BytesIO(content))
    assert objects["a/b"] == content and store.count_entries("a/b") == 1
    store.purge_object("a/b")
    assert list(objects) == ["a/b0"]
