"""Serves the API reference: Swagger UI from an installed package, so that it needs no other host."""

from importlib.resources import files

from starlette.responses import HTMLResponse, Response

from citewell_contracts.problems import NotFound

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Citewell API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/docs/swagger-ui.css">
<div id="reference"></div>
<script src="/docs/swagger-ui-bundle.js"></script>
<script src="/docs/start.js"></script>
</html>
"""
_START_SCRIPT = """SwaggerUIBundle({
  url: "/openapi.json", dom_id: "#reference", validatorUrl: null, deepLinking: true, filter: true,
  docExpansion: "none", tagsSorter: "alpha", defaultModelsExpandDepth: -1, displayOperationId: true,
});
"""
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_MEDIA_TYPES = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css"}


def build_page_response() -> Response:
    return HTMLResponse(_PAGE, headers={"content-security-policy": _CONTENT_SECURITY_POLICY})


def build_asset_response(name: str) -> Response:
    if name == "start.js":
        return Response(_START_SCRIPT, media_type="text/javascript")
    if name not in _MEDIA_TYPES:
        raise NotFound("The API reference has no such file.")
    content = (files("fastapi_swagger.resources") / name).read_bytes()
    return Response(content, headers={"cache-control": "max-age=86400"}, media_type=_MEDIA_TYPES[name])
