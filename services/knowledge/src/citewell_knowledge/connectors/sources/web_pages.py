"""Extracts links from HTML pages and sitemaps, and derives file names from URLs."""

import zlib
from html.parser import HTMLParser
from pathlib import PurePosixPath
from urllib.parse import unquote
from xml.etree import ElementTree

import httpx

from citewell_contracts.knowledge.connectors import SourceError
from citewell_knowledge.connectors.base import sanitize_name
from citewell_knowledge.connectors.http import MAX_BODY_BYTES, USER_AGENT
from citewell_knowledge.parsers.registry import FORMATS

HTML_MEDIA_TYPES = ("text/html", "application/xhtml+xml")
_GZIP_SIGNATURE = b"\x1f\x8b"
_LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}


def parse_robots_directives(text: str) -> set[str]:
    """Parse the value of a robots meta tag or an `X-Robots-Tag` header."""
    directives = {directive.strip() for directive in text.lower().split(",")}
    return directives | ({"noindex", "nofollow"} if "none" in directives else set())


class LinkParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.base_url = ""
        self.links: list[str] = []
        self.robots_directives: set[str] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: (value or "").strip() for name, value in attrs}
        if link := attributes.get(_LINK_ATTRIBUTES.get(tag, "")):
            if "nofollow" not in attributes.get("rel", "").lower().split():
                self.links.append(link)
        elif tag == "base":
            self.base_url = self.base_url or attributes.get("href", "")
        elif tag == "meta" and attributes.get("name", "").lower() in ("robots", USER_AGENT.lower()):
            self.robots_directives |= parse_robots_directives(attributes.get("content", ""))


def is_sitemap_url(url: httpx.URL) -> bool:
    name = PurePosixPath(url.path).name.lower()
    return name == "sitemap" or name.endswith((".xml", ".xml.gz"))


def parse_sitemap(body: bytes) -> list[str] | None:
    """Return the URLs in a sitemap or a sitemap index, or None if `body` is neither."""
    if body.startswith(_GZIP_SIGNATURE):
        body = zlib.decompressobj(wbits=31).decompress(body, MAX_BODY_BYTES + 1)
        if len(body) > MAX_BODY_BYTES:
            raise SourceError(f"The sitemap exceeds {MAX_BODY_BYTES // 2**20} MiB.")
    try:
        root = ElementTree.fromstring(body.lstrip())
    except ElementTree.ParseError:
        return None
    if root.tag.rpartition("}")[2] not in ("urlset", "sitemapindex"):
        return None
    return [(location.text or "").strip() for location in root.iterfind("*/{*}loc")]


def derive_file_name(url: httpx.URL, media_type: str) -> str | None:
    """Return the path of `url` with an extension that suits `media_type`, or None if no parser reads it."""
    *directories, base_name = (
        sanitize_name(unquote(part)) for part in url.raw_path.decode().partition("?")[0].split("/")
    )
    stem, extension = PurePosixPath(base_name).stem or "index", PurePosixPath(base_name).suffix.lower()[1:]
    url_format = next(
        (entry for entry in FORMATS.values() if extension and extension in entry.extensions), None
    )
    # Servers label many formats as plain text or binary data, so only HTML overrides the URL's extension.
    if media_type in HTML_MEDIA_TYPES:
        file_format = FORMATS["html"]
    elif matching_format := url_format or next(
        (entry for entry in FORMATS.values() if entry.media_type == media_type), None
    ):
        file_format = matching_format
    else:
        return None
    if file_format is not url_format:
        stem, extension = base_name or stem, file_format.extensions[0]
    query = f" ({sanitize_name(unquote(url.query.decode()))})" if url.query else ""
    return "/".join([*filter(None, directories), f"{stem}{query}.{extension}"])
