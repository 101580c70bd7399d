"""A WebDAV collection (RFC 4918), such as a folder in Nextcloud."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import httpx

from citewell_contracts.knowledge.connectors import SourceError
from citewell_contracts.wire import generate_id
from citewell_knowledge.connectors.authentication import HttpCredentials
from citewell_knowledge.connectors.base import (
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    ListEntry,
    SourceItem,
)
from citewell_knowledge.connectors.http import (
    HttpClient,
    UrlConfig,
    is_recently_modified,
    parse_http_date,
    read_body,
)

_PROPFIND_BODY = (
    '<?xml version="1.0"?><propfind xmlns="DAV:"><prop>'
    "<resourcetype/><getetag/><getlastmodified/><getcontentlength/></prop></propfind>"
)
_PROPFIND_HEADERS = {"depth": "1", "content-type": "application/xml"}


class WebdavConnector:
    """A cursor is the relative path of a collection, and an item's id is its relative path."""

    def __init__(
        self, config: UrlConfig, credentials: HttpCredentials, environment: ConnectorEnvironment
    ) -> None:
        self._root_url = config.url.rstrip("/") + "/"
        self._client = HttpClient(environment, self._root_url, credentials.create_authorizer())

    def list_entries(self, cursor: str | None, cached_listing: Any) -> Iterator[ListEntry]:
        prefix = f"{cursor}/" if cursor else ""
        with self._client.open_response(
            "PROPFIND", self._build_url(prefix), headers=_PROPFIND_HEADERS, content=_PROPFIND_BODY
        ) as response:
            if response.status_code != 207:
                raise SourceError(
                    f"The server answered PROPFIND with status {response.status_code}. Check `url`."
                )
            resources = ElementTree.fromstring(read_body(response)).findall("{DAV:}response")
        collection_path = response.url.path.rstrip("/")
        failed_count = 0
        for resource in resources:
            resource_path = response.url.join(resource.findtext("{DAV:}href", "").strip()).path.rstrip("/")
            parent_path, _, name = resource_path.rpartition("/")
            properties = _select_found_properties(resource)
            if properties is None or collection_path not in (parent_path, resource_path):
                failed_count += 1
            elif resource_path != collection_path:
                yield self._to_entry(prefix + name, properties, response)
        if failed_count:
            raise SourceError(f"The server reported an error or a foreign path for {failed_count} entries.")

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        return self._client.download_content(self._build_url(item.id))

    def _build_url(self, path: str) -> str:
        return self._root_url + quote(path)

    def _to_entry(self, path: str, properties: ElementTree.Element, response: httpx.Response) -> ListEntry:
        if properties.find("{DAV:}resourcetype/{DAV:}collection") is not None:
            return Cursor(path, path)
        etag, modified, size = (
            properties.findtext(f"{{DAV:}}get{name}", "")
            for name in ("etag", "lastmodified", "contentlength")
        )
        modified_at = parse_http_date(modified)
        version = f"{etag}:{modified}:{size}"
        # Such a version may not change with the content, so the next run must fetch the file again.
        if not (etag or modified) or is_recently_modified(modified_at, response):
            version += f":{generate_id()}"
        return SourceItem(
            path, path, version, self._build_url(path), modified_at, int(size) if size else None
        )


def _select_found_properties(resource: ElementTree.Element) -> ElementTree.Element | None:
    for group in resource.iterfind("{DAV:}propstat"):
        if "200" in group.findtext("{DAV:}status", "").split():
            return group.find("{DAV:}prop")
    return None


CONNECTOR_TYPE = ConnectorType(UrlConfig, HttpCredentials, WebdavConnector)
