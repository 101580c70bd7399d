"""Origin checks against cross-site request forgery."""

from starlette.datastructures import Headers

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_contracts.problems import Forbidden
from citewell_control.auth.settings import SiteSettings


class CrossSiteRequest(Forbidden):
    code = "CROSS_SITE_REQUEST"


def get_foreign_origin(app: AppContext, headers: Headers) -> str | None:
    """Return the `Origin` header of a cross-origin request, or None if it is absent or is Control's own."""
    origin = headers.get("origin")
    if origin is None or origin == app.get_settings(SiteSettings).origin:
        return None
    if fetch_site := headers.get("sec-fetch-site"):
        return None if fetch_site == "same-origin" else origin
    return None if origin.partition("://")[2] == headers.get("host") else origin


def reject_foreign_origin(context: RequestContext) -> None:
    if get_foreign_origin(context.app, context.http_request.headers):
        raise CrossSiteRequest("The request's Origin header names another site. Use Citewell's own console.")


def require_same_origin(context: RequestContext) -> None:
    """Require Control's own `Origin`. Other pages can make a browser send the cookie, but cannot forge this."""
    if "origin" not in context.http_request.headers:
        raise CrossSiteRequest(
            "A write request with the sign-in cookie requires an Origin header. Use an API key in scripts."
        )
    reject_foreign_origin(context)
