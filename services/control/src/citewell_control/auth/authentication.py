"""Authenticates a public request by its API key, embed token or sign-in cookie."""

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_contracts.access import Caller, CredentialKind
from citewell_contracts.problems import Forbidden, Unauthenticated
from citewell_control.auth.client_apps.tokens import verify_embed_token
from citewell_control.auth.cookies import get_sign_in_cookie_name
from citewell_control.auth.credentials.service import resolve_secret
from citewell_control.auth.csrf import get_foreign_origin, require_same_origin
from citewell_control.auth.rate_limits import RateLimiter
from citewell_control.auth.settings import ApiKeySettings

_MAX_SUBJECT_LENGTH = 200
_RATE_WINDOW_SECONDS = 60


async def authenticate_caller(context: RequestContext) -> Caller | None:
    """Return the request's caller, or None if it has no credential. Raise if the credential is invalid."""
    # A cached response would remain readable after a revocation.
    context.response_headers["cache-control"] = "no-store"
    scheme, _, secret = context.http_request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        secret = secret.strip()
        is_jwt = secret.count(".") == 2
        return await (_authenticate_embed_token if is_jwt else _authenticate_api_key)(context, secret)
    if cookie := context.http_request.cookies.get(get_sign_in_cookie_name(context.app)):
        if context.http_request.method not in ("GET", "HEAD"):
            require_same_origin(context)
        return (await resolve_secret(context.db, cookie, CredentialKind.SIGN_IN)).to_caller()
    return None


async def _authenticate_api_key(context: RequestContext, secret: str) -> Caller:
    key = await resolve_secret(context.db, secret, CredentialKind.API_KEY)
    caller = key.to_caller(_read_subject_header(context, key.user_header) if key.user_header else "")
    key_limit = key.requests_per_minute or context.app.get_settings(ApiKeySettings).key_requests_per_minute
    await _enforce_rate_limits(
        context.app, {key.credential_id: key_limit, caller.principal.key: key.app_requests_per_minute}
    )
    return caller


def _read_subject_header(context: RequestContext, header_name: str) -> str:
    values = context.http_request.headers.getlist(header_name)
    try:
        subject = values[0].encode("latin-1").decode().strip() if len(values) == 1 else ""
    except UnicodeError:
        subject = ""
    if not 0 < len(subject) <= _MAX_SUBJECT_LENGTH:
        raise Unauthenticated(
            f"This key acts for an application's users. Send one user id in the {header_name} header, "
            f"as at most {_MAX_SUBJECT_LENGTH} characters in UTF-8."
        )
    return subject


async def _authenticate_embed_token(context: RequestContext, token: str) -> Caller:
    caller, embed_app = await verify_embed_token(context.app, token)
    if get_foreign_origin(context.app, context.http_request.headers) not in (
        None,
        *embed_app.allowed_origins,
    ):
        raise Forbidden("The request's Origin is not in the application's allowedOrigins. Add it there.")
    await _enforce_rate_limits(context.app, {caller.principal.key: embed_app.requests_per_minute})
    return caller


async def _enforce_rate_limits(app: AppContext, limits_per_minute: dict[str, int | None]) -> None:
    if limits := {name: limit for name, limit in limits_per_minute.items() if limit}:
        await app.get_singleton(RateLimiter).consume_quota(
            limits, _RATE_WINDOW_SECONDS, "The rate limit is exceeded."
        )
