"""Routes that serve the console's page, its static assets and the widget."""

import gzip
import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from starlette.responses import HTMLResponse, Response

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control.console import GET_ASSET, GET_CONSOLE, GET_WIDGET, Asset
from citewell_contracts.problems import NotFound
from citewell_contracts.wire import Nothing
from citewell_control.auth.cookies import get_sign_in_cookie_name

router = Router()

# The output of `scripts/build-console`.
_ASSETS_DIRECTORY = Path(__file__).parent / "assets"
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_PAGE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class _LoadedAsset(NamedTuple):
    content: bytes
    compressed_content: bytes
    etag: str


@cache
def _load_asset(path: Path, modified_ns: int) -> _LoadedAsset:
    """Read and compress `path`. `modified_ns` is part of the cache key, so that a rebuild is served at once."""
    content = path.read_bytes()
    # The tag is weak, because it is the same for both encodings.
    return _LoadedAsset(content, gzip.compress(content, 6), f'W/"{hashlib.sha256(content).hexdigest()[:16]}"')


@cache
def _list_assets() -> dict[tuple[str, str], Path]:
    return {
        (path.parent.name, path.name): path
        for path in _ASSETS_DIRECTORY.glob("*/*")
        if path.suffix in _MEDIA_TYPES
    }


@router.handle_operation(GET_CONSOLE)
async def get_console_page(context: RequestContext, request: Nothing) -> Response:
    # A hint with which a signed-out page skips a request that would fail. It authenticates nothing.
    has_cookie = get_sign_in_cookie_name(context.app) in context.http_request.cookies
    html = (
        (_ASSETS_DIRECTORY / "index.html").read_text("utf-8").replace("{hasCookie}", str(has_cookie).lower())
    )
    return HTMLResponse(html, headers=_PAGE_HEADERS)


def _build_asset_response(context: RequestContext, directory: str, name: str) -> Response:
    path = _list_assets().get((directory, name))
    if path is None:
        raise NotFound("The console has no such file.")
    asset, request_headers = _load_asset(path, path.stat().st_mtime_ns), context.http_request.headers
    # Browsers request the logo twice per navigation. Scripts and styles must match the server's version.
    cache_control = "max-age=86400" if path.suffix == ".svg" else "no-cache"
    headers = {
        "etag": asset.etag,
        "cache-control": cache_control,
        "vary": "accept-encoding",
        # Other sites load the widget.
        "access-control-allow-origin": "*",
    }
    if request_headers.get("if-none-match") == asset.etag:
        return Response(status_code=304, headers=headers)
    content = asset.content
    if "gzip" in request_headers.get("accept-encoding", ""):
        content, headers["content-encoding"] = asset.compressed_content, "gzip"
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[path.suffix])


@router.handle_operation(GET_ASSET)
async def get_asset(context: RequestContext, request: Asset) -> Response:
    return _build_asset_response(context, request.folder, request.name)


@router.handle_operation(GET_WIDGET)
async def get_widget(context: RequestContext, request: Nothing) -> Response:
    return _build_asset_response(context, "widget", "widget.js")
