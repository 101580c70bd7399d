"""The client for the authorization code flow of the installation's OpenID provider."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from citewell_common.context import AppContext
from citewell_contracts.control.sign_in import FINISH_OIDC, OidcFailed, OidcNotConfigured
from citewell_control.auth.settings import OidcSettings, build_public_url

log = logging.getLogger(__name__)


@contextmanager
def _translate_provider_errors() -> Iterator[None]:
    try:
        yield
    # Authlib raises network, JSON, OAuth and JOSE errors, which have no common base class.
    except Exception as error:
        log.warning("OpenID sign-in failed: %s %s", type(error).__name__, getattr(error, "error", ""))
        raise OidcFailed("The OpenID provider is unreachable, or its response is invalid.") from error


class OidcClient:
    def __init__(self, app: AppContext) -> None:
        settings = app.get_settings(OidcSettings)
        if not settings.oidc_issuer:
            raise OidcNotConfigured("No OpenID provider is configured. Set CITEWELL_OIDC_ISSUER.")
        # Imported here, so that only installations with a provider load Authlib.
        from authlib.integrations.starlette_client import OAuth

        self._settings = settings
        self._redirect_uri = build_public_url(app, FINISH_OIDC.path)
        self._client: Any = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": settings.oidc_scopes, "code_challenge_method": "S256", "timeout": 10},
        )

    async def begin_attempt(self) -> dict[str, str]:
        """Return the authorization `url`, with the `state`, `nonce` and `code_verifier` of this attempt."""
        with _translate_provider_errors():
            return dict(await self._client.create_authorization_url(self._redirect_uri))

    async def fetch_claims(self, code: str, attempt: dict[str, str]) -> dict[str, Any]:
        """Exchange the authorization `code` for tokens, and return the user's verified claims."""
        issuer = self._settings.oidc_issuer.rstrip("/")
        expected_claims = {"iss": {"essential": True, "values": [issuer, f"{issuer}/"]}}
        with _translate_provider_errors():
            token = await self._client.fetch_access_token(
                self._redirect_uri, code=code, code_verifier=attempt["code_verifier"]
            )
            token["userinfo"] = await self._client.parse_id_token(token, attempt["nonce"], expected_claims)
            claims = dict(token["userinfo"])
            # Some providers omit groups and names from the ID token.
            if (
                self._settings.oidc_groups_claim not in claims
                and "userinfo_endpoint" in self._client.server_metadata
            ):
                claims = {**await self._client.userinfo(token=token), **claims}
        return claims
