"""A branch of a Git repository, read over HTTP or the Git protocol without the `git` program."""

import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Annotated, Any
from urllib.parse import quote

import httpx
from dulwich.client import AbstractHttpGitClient, GitClient, LsRemoteResult, TCPGitClient
from dulwich.errors import GitProtocolError
from dulwich.object_store import iter_tree_contents
from dulwich.objects import Commit, ObjectID
from dulwich.refs import Ref
from dulwich.repo import Repo
from pydantic import AfterValidator

from citewell_contracts.knowledge.connectors import SourceError, SourceUnavailable
from citewell_knowledge.connectors.authentication import HttpCredentials
from citewell_knowledge.connectors.base import (
    TIMEOUT_SECONDS,
    CachedListing,
    ConfigText,
    ConnectorEnvironment,
    ConnectorType,
    ListEntry,
    SkippedItem,
    SourceItem,
)
from citewell_knowledge.connectors.http import (
    HttpClient,
    UrlConfig,
    get_port,
    iter_body,
    read_body,
    resolve_url,
    validate_url,
)

_MAX_PACK_BYTES = 4 * 2**30
_LFS_POINTER_PREFIX = b"version https://git-lfs.github.com/spec/"


class GitConfig(UrlConfig):
    url: Annotated[ConfigText, AfterValidator(lambda text: validate_url(text, ("http", "https", "git")))]
    branch: ConfigText | None = None


@dataclass
class _BufferedResponse:
    """The attributes of a response that dulwich reads."""

    status: int
    content_type: str | None
    redirect_location: str
    file: IO[bytes]

    def close(self) -> None:
        self.file.close()


class _GuardedGitClient(AbstractHttpGitClient):
    """Sends dulwich's requests through an `HttpClient`."""

    def __init__(self, client: HttpClient, environment: ConnectorEnvironment) -> None:
        super().__init__(str(client.base_url), quiet=True)
        self._client = client
        self._environment = environment

    def get_refs(self, path: str | bytes, *arguments: Any, **options: Any) -> LsRemoteResult:
        """Add HEAD, which the reference list of a static ("dumb") server omits."""
        result = super().get_refs(path, *arguments, **options)
        if self.dumb:
            with self._client.open_response(
                "GET", f"{str(self._client.base_url).rstrip('/')}/HEAD"
            ) as response:
                target = read_body(response).strip().removeprefix(b"ref: ")
            result.refs[Ref(b"HEAD")] = result.refs.get(Ref(target))
        return result

    def _http_request(
        self,
        url: str,
        headers: dict[str, str] | None = None,
        data: bytes | Iterator[bytes] | None = None,
        raise_for_status: bool = True,
    ) -> tuple[Any, Callable[[int], bytes]]:
        body = data if data is None or isinstance(data, bytes) else b"".join(data)
        accepted_statuses = () if raise_for_status else (404,)
        file = tempfile.TemporaryFile(dir=self._environment.temp_directory)  # noqa: SIM115
        with self._client.open_response(
            "POST" if body else "GET", url, headers=headers, content=body, accepted_statuses=accepted_statuses
        ) as response:
            for chunk in iter_body(response):
                file.write(chunk)
                if file.tell() > _MAX_PACK_BYTES:
                    raise SourceError(f"The repository exceeds {_MAX_PACK_BYTES // 2**30} GiB.")
        file.seek(0)
        location = "" if response.url == url else str(response.url)
        return _BufferedResponse(
            response.status_code, response.headers.get("content-type"), location, file
        ), file.read


class GitConnector:
    """An item's id is its path, and its version is the id of its blob. Only the latest commit is fetched."""

    def __init__(
        self, config: GitConfig, credentials: HttpCredentials, environment: ConnectorEnvironment
    ) -> None:
        self._config, self._environment = config, environment
        self._url = url = httpx.URL(config.url)
        self._client: GitClient
        if url.scheme == "git":
            self._client = TCPGitClient(
                resolve_url(environment.guard, url)[0], get_port(url), quiet=True, timeout=TIMEOUT_SECONDS
            )
        else:
            self._client = _GuardedGitClient(
                HttpClient(environment, config.url, credentials.create_authorizer()), environment
            )

    def list_entries(self, cursor: None, cached_listing: dict[str, Any] | None) -> Iterator[ListEntry]:
        commit_id = self._commit_id.decode()
        if not cached_listing or cached_listing["commit"] != commit_id:
            cached_listing = {"commit": commit_id, "files": list(self._list_tree())}
            yield CachedListing(cached_listing)
        for path, blob_id in cached_listing["files"]:
            yield SourceItem(path, path, blob_id, self._build_web_url(path)) if blob_id else SkippedItem(path)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        blob_id = ObjectID(item.version.encode())
        if blob_id not in self._repository.object_store:
            raise SourceError("The file changed in the branch after it was listed. The next run fetches it.")
        content = self._repository.object_store[blob_id].as_raw_string()
        if content.startswith(_LFS_POINTER_PREFIX):
            raise SourceError("The file is stored in Git LFS, which is not supported. Add it to `exclude`.")
        yield content

    @cached_property
    def _commit_id(self) -> ObjectID:
        branch = self._config.branch
        with _translate_errors():
            references = self._client.get_refs(self._url.path.encode()).refs
        if commit_id := references.get(Ref(f"refs/heads/{branch}".encode() if branch else b"HEAD")):
            return commit_id
        raise SourceError(
            f"The repository has no {f'branch {branch!r}' if branch else 'default branch'}. Set `branch`."
        )

    @cached_property
    def _repository(self) -> Repo:
        """A shallow bare clone with the branch's latest commit."""
        commit_id = self._commit_id
        repository = Repo.init_bare(tempfile.mkdtemp(dir=self._environment.temp_directory))
        self._environment.exit_stack.callback(repository.close)
        with _translate_errors():
            self._client.fetch(self._url.path, repository, lambda refs, depth=None: [commit_id], depth=1)
        return repository

    def _list_tree(self) -> Iterator[tuple[str, str | None]]:
        """Yield each path with its blob's id, or with None if it is a symbolic link or a submodule."""
        commit = self._repository[self._commit_id]
        assert isinstance(commit, Commit)
        for entry in iter_tree_contents(self._repository.object_store, commit.tree):
            yield (
                entry.path.decode(errors="surrogateescape"),
                entry.sha.decode() if stat.S_ISREG(entry.mode) else None,
            )

    def _build_web_url(self, path: str) -> str:
        """Return the file's URL in the form that GitHub and GitLab use."""
        repository_url = self._config.url.rstrip("/").removesuffix(".git").rstrip("/")
        return f"{repository_url}/blob/{quote(self._config.branch or 'HEAD')}/{quote(path, errors='replace')}"


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except GitProtocolError:
        raise SourceError("The server did not answer as a Git repository. Check `url`.") from None
    except OSError as error:
        raise SourceUnavailable(f"The Git server cannot be reached: {error.strerror or 'timeout'}.") from None


CONNECTOR_TYPE = ConnectorType(GitConfig, HttpCredentials, GitConnector)
