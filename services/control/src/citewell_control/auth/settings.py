"""Settings for the public URL, API keys, sign-ins and OpenID Connect."""

from functools import cached_property
from urllib.parse import urlsplit

from pydantic import Field

from citewell_common.context import AppContext
from citewell_common.settings import Settings
from citewell_contracts.control.identity import PerMinute
from citewell_control.models.tenants import DEFAULT_TENANT_CODE


class SiteSettings(Settings):
    public_url: str = "http://127.0.0.1:8000"

    @cached_property
    def origin(self) -> str:
        return "{}://{}".format(*urlsplit(self.public_url)).lower()


class ApiKeySettings(Settings):
    # Applies to keys that have no `requests_per_minute` of their own.
    key_requests_per_minute: PerMinute | None = None


class SignInSettings(Settings):
    sign_in_hours: int = 12


class OidcSettings(Settings):
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str | None = Field(default=None, repr=False)
    oidc_scopes: str = "openid profile email"
    oidc_groups_claim: str = "groups"
    oidc_tenant: str = DEFAULT_TENANT_CODE
    oidc_external_id_claim: str = "sub"
    # Separated by commas.
    oidc_allowed_domains: str = ""
    oidc_membership_hours: float = Field(default=72, gt=0, le=24 * 366)

    @cached_property
    def allowed_domains(self) -> set[str]:
        return {domain.strip() for domain in self.oidc_allowed_domains.lower().split(",")} - {""}


def build_public_url(app: AppContext, path: str) -> str:
    return app.get_settings(SiteSettings).public_url.rstrip("/") + path
