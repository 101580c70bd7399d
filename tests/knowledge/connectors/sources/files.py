"""Test sources that hold files: a directory, an S3 bucket, and WebDAV, Git and web servers."""

import base64
import os
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

from citewell_cli.launcher.ports import LOOPBACK
from tests.knowledge.connectors.sources.servers import FaultProxy, Response, ScriptedServer, serve_in_thread
from tests.support.api import generate_name

PASSWORD = "correct-horse-battery"
PASSWORD_CREDENTIALS = {"username": "reader", "password": PASSWORD}
BASIC_AUTHORIZATION = "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()


class Source:
    """What the contract suite needs from a source. A document's `title` is a path without an extension.

    A subclass sets `type_name`, `config` and `proxy`, and has `write_document(title, text)`,
    `rename_document(title, new_title)` and `delete_document(title)`.
    """

    credentials = None
    # The field of `credentials` that holds the secret.
    secret_field = "password"
    proxy = None

    def build_wrong_secret(self):
        return "expired-secret"

    @contextmanager
    def simulate_outage(self):
        self.proxy.is_down = True
        yield
        self.proxy.is_down = False


class DirectorySource(Source):
    type_name = "directory"

    def __init__(self, factory):
        self.directory = factory.create_directory()
        self.config = {"path": str(self.directory)}

    def get_path(self, title):
        path = self.directory / f"{title}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_document(self, title, text):
        self.get_path(title).write_text(text)

    def rename_document(self, title, new_title):
        self.get_path(title).rename(self.get_path(new_title))

    def delete_document(self, title):
        self.get_path(title).unlink()

    @contextmanager
    def simulate_outage(self):
        if self.proxy:
            with super().simulate_outage():
                yield
        else:
            moved_directory = self.directory.rename(self.directory.with_suffix(".unmounted"))
            yield
            moved_directory.rename(self.directory)


class _BackdatedSource(DirectorySource):
    """Dates each change in the past, because an HTTP validator of the current second is not trusted."""

    _write_count = 0

    def write_document(self, title, text):
        super().write_document(title, text)
        self._write_count += 1
        os.utime(self.get_path(title), (0, time.time() - 10_000 + self._write_count))


class WebsiteSource(_BackdatedSource):
    """Python's file server. Its directory listings link to the documents, and are not indexed themselves."""

    type_name = "website"

    def __init__(self, factory):
        super().__init__(factory)
        server = ThreadingHTTPServer(
            (LOOPBACK, 0), partial(SimpleHTTPRequestHandler, directory=self.directory)
        )
        self.proxy = FaultProxy(factory.exit_stack, serve_in_thread(factory.exit_stack, server))
        self.config = {"url": self.proxy.url, "include": ["*.txt"]}


class WebdavSource(_BackdatedSource):
    type_name = "webdav"
    credentials = PASSWORD_CREDENTIALS

    def __init__(self, factory):
        from cheroot.wsgi import Server
        from wsgidav.wsgidav_app import WsgiDAVApp

        super().__init__(factory)
        settings = {
            "provider_mapping": {"/dav": str(self.directory)},
            "simple_dc": {"user_mapping": {"*": {"reader": {"password": PASSWORD}}}},
            "logging": {"enable": False},
        }
        server = Server((LOOPBACK, 0), WsgiDAVApp(settings), numthreads=2, shutdown_timeout=0.1)
        server.prepare()
        threading.Thread(target=server.serve, daemon=True).start()
        factory.exit_stack.callback(server.stop)
        self.proxy = FaultProxy(factory.exit_stack, server.bind_addr[1])
        self.config = {"url": f"{self.proxy.url}/dav"}


class GitSource(DirectorySource):
    """`git http-backend` behind basic authentication. Each change replaces the commit, as a force push does."""

    type_name = "git"
    credentials = PASSWORD_CREDENTIALS

    def __init__(self, factory):
        super().__init__(factory)
        self.run_git("init", "--initial-branch=main")
        self.run_git("commit", "--allow-empty", "--message=First")
        self.run_git("commit", "--allow-empty", "--message=Second")
        self.server = ScriptedServer(factory.exit_stack, self._run_backend)
        self.proxy = FaultProxy(factory.exit_stack, self.server.port)
        self.config = {"url": f"{self.proxy.url}/{self.directory.name}/.git"}

    def run_git(self, *arguments, content=None, **variables):
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **variables}
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(
            command, cwd=self.directory, env=environment, input=content, capture_output=True, check=True
        ).stdout

    def commit_changes(self):
        self.run_git("add", "--all")
        self.run_git("commit", "--amend", "--allow-empty", "--no-edit")

    def write_document(self, title, text):
        super().write_document(title, text)
        self.commit_changes()

    def rename_document(self, title, new_title):
        super().rename_document(title, new_title)
        self.commit_changes()

    def delete_document(self, title):
        super().delete_document(title)
        self.commit_changes()

    def _run_backend(self, request):
        if request.headers["authorization"] != BASIC_AUTHORIZATION:
            return Response(status=401)
        output = self.run_git(
            "http-backend",
            content=request.body,
            GIT_PROJECT_ROOT=str(self.directory.parent),
            GIT_HTTP_EXPORT_ALL="1",
            GIT_PROTOCOL=request.headers.get("git-protocol", ""),
            REQUEST_METHOD=request.method,
            PATH_INFO=request.path,
            QUERY_STRING=urlencode(request.query),
            CONTENT_TYPE=request.headers.get("content-type", ""),
        )
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(body, int(headers.pop("Status", "200")[:3]), headers)


class S3Source(Source):
    type_name = "s3"
    secret_field = "secretAccessKey"

    def __init__(self, factory):
        server = factory.get_fixture("s3")
        self.client, self.bucket = server.client, generate_name()
        self.client.create_bucket(Bucket=self.bucket)
        self.client.put_object(Bucket=self.bucket, Key="other/outside.txt", Body=b"Outside the prefix.")
        self.proxy = FaultProxy(factory.exit_stack, server.port)
        self.config = {"endpoint": self.proxy.url, "bucket": self.bucket, "prefix": "shared files/"}
        self.credentials = {"accessKeyId": server.access_key, "secretAccessKey": server.secret_key}

    def _locate_object(self, title):
        return {"Bucket": self.bucket, "Key": f"shared files/{title}.txt"}

    def write_document(self, title, text):
        self.client.put_object(**self._locate_object(title), Body=text.encode())

    def rename_document(self, title, new_title):
        self.write_document(
            new_title, self.client.get_object(**self._locate_object(title))["Body"].read().decode()
        )
        self.delete_document(title)

    def delete_document(self, title):
        self.client.delete_object(**self._locate_object(title))
