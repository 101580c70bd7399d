"""Crawling rules, sitemaps and throttling, against a scripted site."""

import gzip
import time
from datetime import UTC, datetime

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell_contracts.knowledge.file_labels import normalize_file_name
from citewell_knowledge.connectors.sources.web_pages import derive_file_name
from tests.knowledge.connectors.sources.files import Source
from tests.knowledge.connectors.sources.servers import Response, ScriptedServer
from tests.knowledge.connectors.support import ConnectorClient
from tests.support.waiting import wait_until


def build_page(text, *links, head=""):
    anchors = "".join(f'<li><a href="{link}">Link</a></li>' for link in links)
    body = f"<html><head>{head}</head><body><p>{text}</p><ul>{anchors}</ul></body></html>"
    return Response(body, headers={"content-type": "text/html; charset=utf-8"})


def build_sitemap(root_tag, entry_tag, *urls):
    entries = "".join(f"<{entry_tag}><loc>{url}</loc></{entry_tag}>" for url in urls)
    return f'<{root_tag} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root_tag}>'.encode()


def build_redirect(location):
    return Response(status=302, headers={"location": location})


class Site(Source):
    type_name = "website"

    def __init__(self, exit_stack):
        self.pages = {}
        self.server = ScriptedServer(
            exit_stack, lambda request: self.pages.get(request.path, Response(status=404))
        )
        self.config = {"url": f"{self.server.url}/docs/"}


@pytest.fixture
def site(exit_stack):
    return Site(exit_stack)


def test_crawl_stays_in_scope_and_obeys_robots(site, knowledge_base, exit_stack):
    other_site = Site(exit_stack).server
    links = [
        "a#top",
        "a?page=2",
        "private/x",
        "private/open",
        "/blog/",
        f"{other_site.url}/docs/",
        "out",
        "moved",
    ]
    links += ["hidden", "sign-in", "broken", "app.bin", "mailto:a@example.com", "http://[bad", "%2e%2e/blog/"]
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /docs/private/\nAllow: /docs/private/open",
        "/docs/": build_page("Start page.", *links),
        "/docs/a": build_page("Page A.", "./"),
        "/docs/private/x": build_page("Forbidden."),
        "/docs/private/open": build_page("Allowed."),
        "/blog/": build_page("Outside the prefix."),
        "/docs/out": build_redirect(f"{other_site.url}/docs/"),
        "/docs/moved": build_redirect("/docs/target.html"),
        "/docs/target.html": build_page(
            "Target.", "unfollowed", head='<meta name="robots" content="nofollow">'
        ),
        "/docs/hidden": build_page("Hidden.", "deep", head='<meta name="robots" content="noindex">'),
        "/docs/deep": build_page("Linked from a hidden page."),
        "/docs/sign-in": Response(status=401),
        "/docs/app.bin": Response(b"\0", headers={"content-type": "application/octet-stream"}),
    }
    connector = ConnectorClient(knowledge_base, site)
    assert connector.run_sync()["errors"] == {}
    expected_stems = {"index", "a", "a (page=2)", "private/open", "target", "deep"}
    assert set(connector.list_files()) == {f"docs/{stem}.html" for stem in expected_stems}
    assert other_site.requests == []
    paths = [request.path for request in site.server.requests]
    assert not {"/docs/private/x", "/blog/", "/docs/../blog/", "/docs/unfollowed"} & set(paths)
    assert paths.count("/docs/") == 1


@pytest.mark.parametrize(("path", "status"), [("/docs/a", 500), ("/docs/a", 403), ("/robots.txt", 503)])
def test_page_error_blocks_all_deletions(site, knowledge_base, path, status):
    site.pages = {
        "/docs/": build_page("Start.", "a", "b"),
        "/docs/a": build_page("A."),
        "/docs/b": build_page("B."),
    }
    connector = ConnectorClient(knowledge_base, site)
    connector.run_sync()
    site.pages["/docs/b"] = Response(status=410)
    site.server.fault = lambda request: Response(status=status) if request.path == path else None
    assert str(status) in connector.run_sync("FAILED")["error"]["detail"]
    assert len(connector.list_files()) == 3
    site.server.fault = lambda request: None
    assert connector.run_sync()["changes"] == {"deleted": 1}


def test_sitemap_index_and_single_page_follow_no_links(site, knowledge_base):
    url = site.server.url
    site.pages = {
        "/sitemap.xml": build_sitemap("sitemapindex", "sitemap", f"{url}/pages.xml.gz"),
        "/pages.xml.gz": gzip.compress(build_sitemap("urlset", "url", f"{url}/a", f"{url}/docs/b")),
        **{
            path: build_page(f"Page {path}.", "/unlisted")
            for path in ("/a", "/docs/b", "/single", "/unlisted")
        },
    }
    for config in ({"url": f"{url}/sitemap.xml"}, {"url": f"{url}/single", "crawl": False}):
        (connector := ConnectorClient(knowledge_base, site, config=config)).run_sync()
    assert set(connector.list_files()) == {"a.html", "docs/b.html", "single.html"}


def test_crawl_past_max_pages_is_reported(site, knowledge_base):
    site.server.fault = lambda request: build_page(
        f"Page {request.path}.", f"{request.path}a", f"{request.path}b"
    )
    connector = ConnectorClient(knowledge_base, site, config=site.config | {"maxPages": 4})
    run = connector.run_sync("FAILED")
    assert (run["error"]["code"], run["counts"]["added"]) == ("LISTING_INCOMPLETE", 4)


def test_retry_after_is_honoured(site, knowledge_base):
    site.pages = {"/docs/": build_page("Start page.")}
    request_times = []

    def throttle_once(request):
        request_times.append(time.monotonic())
        return Response(status=429, headers={"retry-after": "2"}) if len(request_times) == 1 else None

    site.server.fault = throttle_once
    connector = ConnectorClient(knowledge_base, site)
    assert connector.run_sync()["changes"] == {"added": 1}
    assert request_times[1] - request_times[0] >= 2

    site.server.requests.clear()
    site.server.fault = lambda request: Response(status=503, headers={"retry-after": "3600"})
    run = connector.start_run()
    throttled_until = datetime.fromisoformat(wait_until(lambda: connector.get_run(run)["throttledUntil"]))
    assert (throttled_until - datetime.now(UTC)).total_seconds() > 3000 and len(site.server.requests) == 1
    site.server.fault = lambda request: None
    make_due = "UPDATE job SET run_at = now() WHERE payload ->> 'runId' = %s AND NOT leased RETURNING id"
    wait_until(lambda: knowledge_base.execute_sql(make_due, run["id"]))
    assert connector.wait_for_run(run)["counts"]["listed"] == 1


@given(st.lists(st.binary(max_size=12), max_size=4), st.binary(max_size=8))
def test_derive_file_name_returns_valid_name(segments, query):
    path = "/".join("".join(f"%{byte:02x}" for byte in segment) for segment in segments)
    name = derive_file_name(httpx.URL(f"https://site.test/{path}?{query.hex()}"), "text/html")
    assert normalize_file_name(name).endswith((".html", ".htm", ".xhtml"))
