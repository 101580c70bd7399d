"""Verifies the JWTs that an embedding application's backend signs for its users."""

import time
from typing import Annotated

import jwt
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from citewell_common.context import AppContext
from citewell_common.db.database import Database
from citewell_contracts.access import Caller, Credential, CredentialKind, Principal
from citewell_contracts.control.identity import EMBED_AUDIENCE
from citewell_contracts.problems import Unauthenticated
from citewell_control.auth.client_apps import repository
from citewell_control.auth.client_apps.repository import ActiveEmbedApp

_MAX_LIFETIME_HOURS = 24
_CLOCK_SKEW_SECONDS = 60
_EXPIRED_MESSAGE = "The embed token has expired. Get a new one from the application."
_UNKNOWN_SIGNER_MESSAGE = "The embed token was not signed with the current secret of an enabled application."

_ClaimText = Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=200)]


class _Claims(BaseModel):
    iss: _ClaimText
    sub: _ClaimText
    exp: float = Field(allow_inf_nan=False)
    groups: list[_ClaimText] | None = Field(default=None, max_length=200)


async def verify_embed_token(app: AppContext, token: str) -> tuple[Caller, ActiveEmbedApp]:
    """Return the caller and the application of `token`, or raise `Unauthenticated`."""
    claims = _decode_unverified_claims(token)
    embed_app = await _get_active_app(app.db, claims.iss)
    secret = jwt.Key.load(app.cipher.decrypt(embed_app.encrypted_secret), "HS256")
    try:
        # The leeway allows for clock skew in `iat` and `nbf`. `exp` is checked below, without leeway.
        jwt.decode(
            token,
            secret,
            ["HS256"],
            audience=EMBED_AUDIENCE,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"verify_exp": False},
        )
    except jwt.InvalidSignatureError:
        raise Unauthenticated(_UNKNOWN_SIGNER_MESSAGE) from None
    except (jwt.PyJWTError, TypeError, OverflowError) as error:
        raise Unauthenticated(
            f"The embed token is invalid: {error}. It must use HS256 and the audience `citewell`."
        ) from None
    remaining_seconds = claims.exp - time.time()
    if remaining_seconds <= 0:
        raise Unauthenticated(_EXPIRED_MESSAGE)
    if remaining_seconds > _MAX_LIFETIME_HOURS * 3600 + _CLOCK_SKEW_SECONDS:
        raise Unauthenticated(
            f"An embed token is valid for at most {_MAX_LIFETIME_HOURS} hours. Set an earlier `exp`, in seconds."
        )
    caller = Caller(
        principal=Principal(tenant=embed_app.tenant_id, domain=claims.iss, subject=claims.sub),
        credential=Credential(
            kind=CredentialKind.EMBED_TOKEN, id=_format_credential_id(embed_app), expires_at=claims.exp
        ),
        groups=claims.groups or [],
        app_tokens_per_day=embed_app.tokens_per_day,
    )
    return caller, embed_app


async def ensure_token_still_valid(db: Database, caller: Caller) -> None:
    """Raise `Unauthenticated` if the token expired, or its application was disabled or got a new secret."""
    if (caller.credential.expires_at or 0) <= time.time():
        raise Unauthenticated(_EXPIRED_MESSAGE)
    embed_app = await _get_active_app(db, caller.principal.domain)
    if caller.credential.id != _format_credential_id(embed_app):
        raise Unauthenticated(_UNKNOWN_SIGNER_MESSAGE)


def _format_credential_id(embed_app: ActiveEmbedApp) -> str:
    return f"secret-{embed_app.generation}"


async def _get_active_app(db: Database, app_id: str) -> ActiveEmbedApp:
    embed_app = await repository.find_active_app(db, app_id)
    if embed_app is None:
        raise Unauthenticated(_UNKNOWN_SIGNER_MESSAGE)
    return embed_app


def _decode_unverified_claims(token: str) -> _Claims:
    try:
        return _Claims.model_validate(jwt.decode(token, options={"verify_signature": False}))
    except jwt.InvalidTokenError:
        raise Unauthenticated("The credential is neither an API key nor a well-formed JWT.") from None
    except ValidationError as error:
        first_error = error.errors()[0]
        raise Unauthenticated(
            f"The embed token's `{first_error['loc'][0]}` claim is invalid: {first_error['msg']}."
        ) from None
