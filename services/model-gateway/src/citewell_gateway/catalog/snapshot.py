"""Fetches all pages of a catalog source. A partial result is an error."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import orjson
from yarl import URL

from citewell_contracts.problems import Problem
from citewell_gateway.accounts.urls import is_same_origin
from citewell_gateway.providers.connection import Endpoint
from citewell_gateway.providers.transport import Transport

_MAX_PAGES = 200


class CatalogRejected(Problem):
    code = "CATALOG_REJECTED"
    status = 424


@dataclass
class Snapshot:
    pages: list[Any]
    # The SHA-256 digest of the concatenated response bodies.
    digest: str


async def fetch_snapshot(transport: Transport, endpoint: Endpoint) -> Snapshot:
    """Fetch the page at `endpoint` and all pages that follow it."""
    pages, digest = [], hashlib.sha256()
    visited_urls: set[str] = set()
    url: str | None = endpoint.url
    while url:
        if url in visited_urls or len(visited_urls) >= _MAX_PAGES:
            raise CatalogRejected(f"The source's pagination has a cycle or exceeds {_MAX_PAGES} pages.")
        if not is_same_origin(url, endpoint.url):  # The request would disclose the account's API key.
            raise CatalogRejected("The source's next page is on another server.")
        visited_urls.add(url)
        body = await transport.fetch_body(replace(endpoint, url=url))
        try:
            pages.append(orjson.loads(body))
        except orjson.JSONDecodeError:
            raise CatalogRejected(f"Page {len(visited_urls)} is truncated or is not JSON.") from None
        digest.update(body)
        url = _get_next_page_url(URL(url), pages[-1])
    return Snapshot(pages, digest.hexdigest())


def _get_next_page_url(current_url: URL, page: Any) -> str | None:
    match page:
        case {"links": {"next": str(link)}} if link:
            return str(current_url.join(URL(link)))
        case {"has_more": True, "last_id": str(last_id)}:
            return str(current_url.update_query(after_id=last_id))
        case {"next_page_token": str(page_token)} if page_token:
            return str(current_url.update_query(page_token=page_token))
        case {"has_more": True}:
            raise CatalogRejected("A page sets `has_more` but has no cursor or link to the next page.")
    return None
