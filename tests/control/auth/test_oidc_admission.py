"""Which accounts of an OpenID provider are admitted."""

from contextlib import nullcontext

import pytest

from citewell_contracts.control.sign_in import OidcDomainNotAllowed
from citewell_control.auth.oidc.admission import check_domain
from citewell_control.auth.settings import OidcSettings

GOOGLE, GITLAB, PRIVATE = "https://accounts.google.com", "https://gitlab.com/", "https://id.example.org"
ENTRA = "https://login.microsoftonline.com/{}/v2.0"
VERIFIED = {"email": "Person@Example.org", "email_verified": True}


@pytest.mark.parametrize(
    ("issuer", "allowed_domains", "claims", "is_new_user", "is_admitted"),
    [
        (PRIVATE, "", {}, True, True),
        (ENTRA.format("0a1b"), "", {}, True, True),
        (ENTRA.format("9188040d-6c67-4c5b-b112-36a304b66dad"), "", VERIFIED, True, False),
        (GOOGLE, "", VERIFIED, True, False),
        (GOOGLE, "", VERIFIED, False, True),
        (GOOGLE, "example.org", VERIFIED, True, False),
        (GOOGLE, "example.org", VERIFIED | {"hd": "example.org"}, True, True),
        (GITLAB, "example.com, EXAMPLE.org", VERIFIED, True, True),
        (GITLAB, "example.com", VERIFIED, False, False),
        (GITLAB, "example.org", {"email": "person@example.org"}, True, False),
        (PRIVATE, "example.org", {"email": "person@example.org"}, True, True),
        (PRIVATE, "example.org", VERIFIED | {"email_verified": "false"}, True, False),
        (PRIVATE, "example.org", {"email": "example.org"}, True, False),
        (PRIVATE, "example.org", {"email": "person@example.org@example.com"}, True, False),
    ],
)
def test_check_domain_admits_only_verified_allowed_domains(
    issuer, allowed_domains, claims, is_new_user, is_admitted
):
    settings = OidcSettings(oidc_issuer=issuer, oidc_allowed_domains=allowed_domains)
    with nullcontext() if is_admitted else pytest.raises(OidcDomainNotAllowed):
        check_domain(settings, claims, is_new_user=is_new_user)
