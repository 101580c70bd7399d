"""Names and sets Control's cookies."""

import hashlib

from starlette.responses import Response

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_control.auth.settings import SiteSettings


def get_sign_in_cookie_name(app: AppContext) -> str:
    """Return a name that is unique to the installation, since browsers share cookies between a host's ports."""
    return f"citewell_{hashlib.sha256(app.get_settings(SiteSettings).origin.encode()).hexdigest()[:8]}"


def set_cookie(
    context: RequestContext, response: Response, name: str, value: str, max_age_seconds: int
) -> None:
    is_https = (
        context.app.get_settings(SiteSettings).origin.startswith("https:")
        or context.http_request.url.scheme == "https"
    )
    response.set_cookie(name, value, max_age=max_age_seconds, secure=is_https, httponly=True, samesite="lax")


def set_sign_in_cookie(
    context: RequestContext, response: Response, secret: str, max_age_seconds: int
) -> None:
    set_cookie(context, response, get_sign_in_cookie_name(context.app), secret, max_age_seconds)
