"""The redirects of OpenID sign-in, and the cookie that stores an attempt between them."""

import logging

import orjson
from cryptography.fernet import InvalidToken
from starlette.responses import RedirectResponse, Response

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import sign_in as api
from citewell_contracts.control.sign_in import OidcAttemptUnknown, OidcFailed
from citewell_contracts.problems import Problem, Unauthenticated
from citewell_contracts.wire import Nothing
from citewell_control.auth.cookies import get_sign_in_cookie_name, set_cookie, set_sign_in_cookie
from citewell_control.auth.oidc import service
from citewell_control.auth.oidc.admission import MISSING_DOMAINS_MESSAGE, is_public_issuer
from citewell_control.auth.oidc.client import OidcClient
from citewell_control.auth.settings import OidcSettings, build_public_url

log = logging.getLogger(__name__)
router = Router()

_ATTEMPT_LIFETIME_SECONDS = 600


@router.register_startup_hook
async def validate_settings(app: AppContext) -> None:
    settings = app.get_settings(OidcSettings)
    if settings.oidc_issuer and not settings.oidc_client_id:
        raise ValueError("CITEWELL_OIDC_ISSUER requires CITEWELL_OIDC_CLIENT_ID.")
    if is_public_issuer(settings.oidc_issuer) and not settings.allowed_domains:
        log.error(MISSING_DOMAINS_MESSAGE)


@router.handle_operation(api.GET_SIGN_IN_METHODS)
async def get_sign_in_methods(context: RequestContext, request: Nothing) -> api.SignInMethods:
    return api.SignInMethods(oidc=bool(context.app.get_settings(OidcSettings).oidc_issuer))


@router.handle_operation(api.BEGIN_OIDC)
async def begin_sign_in(context: RequestContext, request: Nothing) -> Response:
    client = context.app.get_singleton(OidcClient)
    try:
        attempt = await client.begin_attempt()
    except Unauthenticated as problem:
        return _redirect_to_sign_in_page(context.app, problem)
    response = RedirectResponse(attempt.pop("url"), 303)
    # The cookie binds the attempt to this browser, and makes it available to every replica.
    encrypted_attempt = context.app.cipher.encrypt(orjson.dumps(attempt)).hex()
    set_cookie(
        context, response, _get_attempt_cookie_name(context.app), encrypted_attempt, _ATTEMPT_LIFETIME_SECONDS
    )
    return response


@router.handle_operation(api.FINISH_OIDC)
async def finish_sign_in(context: RequestContext, request: api.ProviderAnswer) -> Response:
    client = context.app.get_singleton(OidcClient)
    try:
        attempt = _read_attempt_cookie(context, request.state)
        if not request.code:
            raise OidcFailed("The OpenID provider returned no authorization code.")
        claims = await client.fetch_claims(request.code, attempt)
        async with context.db.begin_transaction() as session:
            sign_in = await service.sign_in_with_claims(context.app, session, claims)
    except Unauthenticated as problem:
        response = _redirect_to_sign_in_page(context.app, problem)
    else:
        response = RedirectResponse(build_public_url(context.app, "/"), 303)
        set_sign_in_cookie(context, response, sign_in.secret, sign_in.lifetime_seconds)
    set_cookie(context, response, _get_attempt_cookie_name(context.app), "", max_age_seconds=0)
    return response


def _redirect_to_sign_in_page(app: AppContext, problem: Problem) -> Response:
    """Show `problem` in the console, since a browser would display a JSON error as raw text."""
    log.warning("OpenID sign-in refused with %s: %s", problem.code, problem.detail)
    return RedirectResponse(build_public_url(app, f"/#/sign-in?error={problem.code}"), 303)


def _get_attempt_cookie_name(app: AppContext) -> str:
    return f"{get_sign_in_cookie_name(app)}_oidc"


def _read_attempt_cookie(context: RequestContext, expected_state: str) -> dict[str, str]:
    problem = OidcAttemptUnknown("The sign-in attempt has expired, or was started in another browser.")
    try:
        cookie = context.http_request.cookies.get(_get_attempt_cookie_name(context.app), "")
        attempt: dict[str, str] = orjson.loads(
            context.app.cipher.decrypt(bytes.fromhex(cookie), _ATTEMPT_LIFETIME_SECONDS)
        )
    except (InvalidToken, ValueError):
        raise problem from None
    if attempt["state"] != expected_state:
        raise problem
    return attempt
