"""A single page, a sitemap or a crawl of a website. It obeys robots.txt (RFC 9309)."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
from protego import Protego
from pydantic import Field

from citewell_contracts.knowledge.connectors import SourceError
from citewell_contracts.knowledge.uploads import MAX_FILE_BYTES
from citewell_knowledge.connectors.authentication import HttpCredentials
from citewell_knowledge.connectors.base import (
    CachedListing,
    ConfigText,
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    ListEntry,
    SkippedItem,
    SourceItem,
)
from citewell_knowledge.connectors.http import (
    USER_AGENT,
    HttpClient,
    UrlConfig,
    has_same_origin,
    is_recently_modified,
    iter_body,
    parse_http_date,
    read_body,
)
from citewell_knowledge.connectors.sources import web_pages

_MAX_PARSED_BYTES = 10 * 2**20
_MAX_URL_LENGTH = 2000
_MAX_CRAWL_DELAY_SECONDS = 60
_CHUNK_BYTES = 2**20
_GONE_STATUSES = (404, 410)
# 408, 423 and 429 are transient, so they say nothing about the page.
_NON_SUCCESS_STATUSES = frozenset(range(300, 500)) - {408, 423, 429}
_CONDITION_HEADERS = {"etag": "if-none-match", "last-modified": "if-modified-since"}

# What a response contributes to a listing, as JSON: `links`, `conditions` and, for a document, `item`.
_Page = dict[str, Any]


class WebsiteConfig(UrlConfig):
    crawl: bool = True
    path_prefix: ConfigText | None = Field(default=None, pattern="^/")
    max_pages: int = Field(default=10_000, ge=1, le=1_000_000)

    def get_cursor_limit(self) -> int:
        return self.max_pages


class WebsiteConnector:
    """A cursor and an item's id are URLs. Listing a page downloads it, so its body is kept for the fetch."""

    def __init__(
        self, config: WebsiteConfig, credentials: HttpCredentials, environment: ConnectorEnvironment
    ) -> None:
        self._environment = environment
        self._start_url = _normalize_url(httpx.URL(config.url))
        self._client = HttpClient(environment, config.url, credentials.create_authorizer())
        self._is_sitemap = web_pages.is_sitemap_url(self._start_url)
        self._follows_links = config.crawl and not self._is_sitemap
        start_directory = self._start_url.path.rpartition("/")[0] + "/"
        self._path_prefix = config.path_prefix or (start_directory if self._follows_links else "/")
        self._robots_by_scheme: dict[str, Protego] = {}

    def list_entries(self, cursor: str | None, cached_listing: _Page | None) -> Iterator[ListEntry]:
        if cursor is None:
            yield Cursor(str(self._start_url))
            return
        page = self._read_page(httpx.URL(cursor), cached_listing)
        yield CachedListing(page)
        yield from (Cursor(link, httpx.URL(link).path.strip("/")) for link in page["links"])
        if item := page.get("item"):
            modified_at = parse_http_date(item["modified"])
            yield SourceItem(cursor, item["name"], item["version"], cursor, modified_at, item["size"])
        elif not page["links"]:
            yield SkippedItem(cursor)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        path = self._get_body_path(item.id)
        if not path.exists():
            self._wait_for_crawl_delay(httpx.URL(item.id))
            yield from self._client.download_content(item.id, may_redirect=lambda _: False)
            return
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
        path.unlink()

    def _is_on_site(self, url: httpx.URL) -> bool:
        is_upgrade = url.scheme == "https" and url.netloc == self._start_url.netloc
        return (has_same_origin(url, self._start_url) or is_upgrade) and not url.userinfo

    def _select_links(self, base_url: httpx.URL, links: Iterable[str]) -> list[str]:
        """Resolve `links`, and return the distinct ones that are within the site and the path prefix."""
        selected: dict[str, None] = {}
        for link in links:
            with suppress(httpx.InvalidURL, ValueError):
                url = _normalize_url(base_url.join(link))
                is_in_prefix = url.path.startswith(self._path_prefix) and ".." not in url.path.split("/")
                is_child_sitemap = self._is_sitemap and web_pages.is_sitemap_url(url)
                if (
                    self._is_on_site(url)
                    and (is_in_prefix or is_child_sitemap)
                    and len(str(url)) <= _MAX_URL_LENGTH
                ):
                    selected[str(url)] = None
        return list(selected)

    def _get_robots(self, url: httpx.URL) -> Protego:
        if url.scheme not in self._robots_by_scheme:
            robots_url = str(url.join("/robots.txt"))
            with self._client.open_response(
                "GET", robots_url, accepted_statuses=_NON_SUCCESS_STATUSES, may_redirect=self._is_on_site
            ) as response:
                text = read_body(response).decode("utf-8-sig", "replace") if response.is_success else ""
            self._robots_by_scheme[url.scheme] = Protego.parse(text)
        return self._robots_by_scheme[url.scheme]

    def _wait_for_crawl_delay(self, url: httpx.URL) -> None:
        delay = self._get_robots(url).crawl_delay(USER_AGENT) or 0
        self._environment.pause_thread(min(delay, _MAX_CRAWL_DELAY_SECONDS))

    def _read_page(self, url: httpx.URL, cached_page: _Page | None) -> _Page:
        if not self._get_robots(url).can_fetch(str(url), USER_AGENT):
            if url == self._start_url:
                raise SourceError("The site's robots.txt forbids reading `url`.")
            return {"links": []}
        self._wait_for_crawl_delay(url)
        headers = cached_page.get("conditions") if cached_page else None
        with self._client.open_response(
            "GET",
            str(url),
            headers=headers,
            accepted_statuses=_NON_SUCCESS_STATUSES,
            may_redirect=lambda _: False,
        ) as response:
            if response.status_code == 304 and cached_page:
                return cached_page
            if not response.is_success:
                return {"links": self._follow_status(response, cached_page)}
            page = (
                self._read_sitemap(response) if self._expects_sitemap(url) else self._read_document(response)
            )
        if not is_recently_modified(parse_http_date(response.headers.get("last-modified")), response):
            page["conditions"] = {
                condition: response.headers[name]
                for name, condition in _CONDITION_HEADERS.items()
                if name in response.headers
            }
        return page

    def _expects_sitemap(self, url: httpx.URL) -> bool:
        return self._is_sitemap and web_pages.is_sitemap_url(url)

    def _follow_status(self, response: httpx.Response, cached_page: _Page | None) -> list[str]:
        """Return the target of a redirect, or nothing for a page that is gone. Raise if its state is unknown."""
        url, was_read = response.url, bool(cached_page and (cached_page["links"] or cached_page.get("item")))
        is_required = url == self._start_url or self._expects_sitemap(url)
        if response.has_redirect_location:
            # A site answers expired credentials with a temporary redirect to its sign-in page.
            has_credentials = (
                "authorization" in response.request.headers or "cookie" in response.request.headers
            )
            if (
                has_credentials
                and cached_page
                and cached_page.get("item")
                and response.status_code not in (301, 308)
            ):
                raise SourceError(
                    "A page that was readable now redirects temporarily. Check the credentials."
                )
            links = self._select_links(url, [response.headers["location"]])
            if is_required and not links:
                target = url.join(response.headers["location"]).copy_with(query=None)
                raise SourceError(
                    f"The URL redirects to {target}, outside the site or `pathPrefix`. Set `url` to it."
                )
            return links
        is_gone = response.status_code in _GONE_STATUSES
        # A link to a page that was never readable, such as a sign-in page, must not block all deletions.
        if is_required or (was_read and not is_gone):
            raise self._client.build_status_error(response)
        return []

    def _read_sitemap(self, response: httpx.Response) -> _Page:
        links = web_pages.parse_sitemap(read_body(response))
        if links is None:
            raise SourceError("The URL has the name of a sitemap, but its content is not a valid sitemap.")
        return {"links": self._select_links(response.url, links)}

    def _read_document(self, response: httpx.Response) -> _Page:
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        name = web_pages.derive_file_name(response.url, media_type)
        if name is None:
            return {"links": []}
        path, digest = self._get_body_path(str(response.url)), hashlib.sha256()
        with path.open("wb") as file:
            for chunk in iter_body(response):
                file.write(chunk)
                digest.update(chunk)
                if file.tell() > MAX_FILE_BYTES:
                    break
        parser = web_pages.LinkParser()
        if media_type in web_pages.HTML_MEDIA_TYPES:
            with path.open(encoding=response.encoding, errors="replace") as text_file:
                parser.feed(text_file.read(_MAX_PARSED_BYTES))
        directives = parser.robots_directives | web_pages.parse_robots_directives(
            response.headers.get("x-robots-tag", "")
        )
        links = parser.links if self._follows_links and "nofollow" not in directives else []
        page: _Page = {"links": self._select_links(response.url.join(parser.base_url), links)}
        if "noindex" not in directives:
            modified = response.headers.get("last-modified")
            page["item"] = {
                "name": name,
                "version": digest.hexdigest(),
                "size": path.stat().st_size,
                "modified": modified,
            }
        return page

    def _get_body_path(self, url: str) -> Path:
        return self._environment.temp_directory / hashlib.sha256(url.encode()).hexdigest()


def _normalize_url(url: httpx.URL) -> httpx.URL:
    return url.copy_with(raw_path=url.raw_path, fragment=None)


CONNECTOR_TYPE = ConnectorType(WebsiteConfig, HttpCredentials, WebsiteConnector)
