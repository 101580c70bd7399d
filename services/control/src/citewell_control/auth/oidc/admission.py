"""Decides from a person's claims whether they may sign in."""

from typing import Any
from urllib.parse import urlsplit

from citewell_contracts.control.sign_in import OidcDomainNotAllowed, OidcGroupOverage
from citewell_control.auth.settings import OidcSettings

_GOOGLE_HOST = "accounts.google.com"
# Providers at which anybody can register an account.
_PUBLIC_HOSTS = frozenset(
    {
        _GOOGLE_HOST,
        "access.line.me",
        "api.login.yahoo.com",
        "appleid.apple.com",
        "codeberg.org",
        "discord.com",
        "gitlab.com",
        "id.twitch.tv",
        "login.live.com",
        "login.salesforce.com",
        "orcid.org",
        "slack.com",
        "www.facebook.com",
        "www.linkedin.com",
        "www.paypal.com",
    }
)
# Entra's endpoints for all organisations and for personal accounts.
_PUBLIC_ENTRA_TENANTS = frozenset(
    {"common", "organizations", "consumers", "9188040d-6c67-4c5b-b112-36a304b66dad"}
)

MISSING_DOMAINS_MESSAGE = (
    "Anybody can register at the provider in CITEWELL_OIDC_ISSUER, so no new user is created until "
    "CITEWELL_OIDC_ALLOWED_DOMAINS is set."
)


def is_public_issuer(issuer: str) -> bool:
    url = urlsplit(issuer.lower())
    if url.hostname == "login.microsoftonline.com":
        return url.path.strip("/").partition("/")[0] in _PUBLIC_ENTRA_TENANTS
    return url.hostname in _PUBLIC_HOSTS


def check_domain(settings: OidcSettings, claims: dict[str, Any], *, is_new_user: bool) -> None:
    """Raise `OidcDomainNotAllowed` unless the settings admit the email domain in `claims`."""
    if settings.allowed_domains:
        if _get_verified_domain(settings.oidc_issuer, claims) not in settings.allowed_domains:
            raise OidcDomainNotAllowed(
                "The account has no verified email address in a domain of CITEWELL_OIDC_ALLOWED_DOMAINS."
            )
    elif is_new_user and is_public_issuer(settings.oidc_issuer):
        raise OidcDomainNotAllowed(MISSING_DOMAINS_MESSAGE)


def _get_verified_domain(issuer: str, claims: dict[str, Any]) -> str | None:
    # An organisation's own provider, such as Entra, may omit the claim. Some providers send it as a string.
    is_verified = claims.get("email_verified", not is_public_issuer(issuer)) in (True, "true")
    _, separator, domain = str(claims.get("email", "")).lower().rpartition("@")
    if not (is_verified and separator):
        return None
    # A personal Google account can keep a company's address after its owner has left. It has no `hd` claim.
    is_personal_account = urlsplit(issuer).hostname == _GOOGLE_HOST and not claims.get("hd")
    return None if is_personal_account and domain != "gmail.com" else domain


def check_groups_claim(settings: OidcSettings, claims: dict[str, Any]) -> None:
    """Raise `OidcGroupOverage` if the provider omitted the person's groups because there are too many."""
    claim_name = settings.oidc_groups_claim
    is_omitted = claim_name in (claims.get("_claim_names") or ()) or (
        claim_name == "groups" and claims.get("hasgroups")
    )
    if is_omitted and claim_name not in claims:
        raise OidcGroupOverage(
            f"The provider omitted the `{claim_name}` claim, because the user has too many groups. In Entra's token "
            "configuration, emit only the groups assigned to the application."
        )
