"""Signing in to the console."""

from datetime import datetime

from pydantic import Field

from citewell_contracts.access import ANONYMOUS, PLATFORM_USER
from citewell_contracts.control.people import IDENTITY_MANAGER, Password, Username
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import NotFound, Unauthenticated
from citewell_contracts.wire import ById, Code, Id, Input, Nothing, Page, PageRequest, Wire


class OidcNotConfigured(NotFound):
    code = "OIDC_NOT_CONFIGURED"


class OidcFailed(Unauthenticated):
    code = "OIDC_FAILED"


class AccountDisabled(Unauthenticated):
    code = "ACCOUNT_DISABLED"


class OidcDomainNotAllowed(Unauthenticated):
    code = "OIDC_DOMAIN_NOT_ALLOWED"


class OidcGroupOverage(Unauthenticated):
    code = "OIDC_GROUP_OVERAGE"


class OidcAttemptUnknown(Unauthenticated):
    code = "OIDC_ATTEMPT_UNKNOWN"


class PasswordSignIn(Input):
    username: Username
    password: str = Field(max_length=1024, repr=False)
    tenant: Code | None = Field(default=None, description="The tenant's code. Defaults to the first tenant.")


class LinkSignIn(Input):
    token: Id = Field(repr=False)


class SignInView(Wire):
    id: str
    created_at: datetime
    expires_at: datetime
    last_used_at: datetime | None


class SignInLink(Wire):
    url: str
    token: str
    expires_at: datetime


class SignInMethods(Wire):
    oidc: bool


class OidcView(Wire):
    issuer: str
    client_id: str
    groups_claim: str
    external_id_claim: str
    allowed_domains: list[str]


class IdentityProviderView(Wire):
    oidc: OidcView | None = Field(description="Null unless a provider is configured for the caller's tenant.")
    callback_url: str
    scim_url: str
    provisioned_users: int
    provisioned_groups: int


class PasswordChange(Input):
    current_password: str = Field(
        default="", max_length=1024, repr=False, description="Required if the user has a password."
    )
    new_password: Password = Field(repr=False)


class ProviderAnswer(Wire):
    """Providers add parameters of their own, so unknown ones are ignored."""

    state: str = ""
    code: str = Field(default="", repr=False)


_OWNING_SERVICE = ServiceName.CONTROL
_SIGN_IN_PATH, _CURRENT_USER_PATH = "/api/sign-in", "/api/me/sign-ins"

GET_SIGN_IN_METHODS = Operation(
    _OWNING_SERVICE, "GET", _SIGN_IN_PATH, Nothing, SignInMethods, ANONYMOUS, "List sign-in methods"
)
GET_IDENTITY_PROVIDER = Operation(
    _OWNING_SERVICE,
    "GET",
    "/api/identity-provider",
    Nothing,
    IdentityProviderView,
    IDENTITY_MANAGER,
    "Read the OpenID Connect configuration and the state of SCIM provisioning",
)
SIGN_IN = Operation(
    _OWNING_SERVICE, "POST", _SIGN_IN_PATH, PasswordSignIn, SignInView, ANONYMOUS, "Sign in with a password"
)
SIGN_IN_BY_LINK = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_SIGN_IN_PATH}/link",
    LinkSignIn,
    SignInView,
    ANONYMOUS,
    "Sign in with a one-time link",
)
BEGIN_OIDC = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{_SIGN_IN_PATH}/oidc",
    Nothing,
    Nothing,
    ANONYMOUS,
    "Go to the OpenID provider",
    status=303,
    returns="bytes",
)
FINISH_OIDC = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{_SIGN_IN_PATH}/oidc/callback",
    ProviderAnswer,
    Nothing,
    ANONYMOUS,
    "Return from the OpenID provider",
    status=303,
    returns="bytes",
)
SIGN_OUT = Operation(
    _OWNING_SERVICE,
    "POST",
    "/api/sign-out",
    Nothing,
    Nothing,
    PLATFORM_USER,
    "End this sign-in",
    "sign-in.end",
    204,
)
CREATE_SIGN_IN_LINK = Operation(
    _OWNING_SERVICE,
    "POST",
    "/api/me/sign-in-links",
    Nothing,
    SignInLink,
    PLATFORM_USER,
    "Create a one-time sign-in link",
    "sign-in.link",
    201,
)
LIST_SIGN_INS = Operation(
    _OWNING_SERVICE,
    "GET",
    _CURRENT_USER_PATH,
    PageRequest,
    Page[SignInView],
    PLATFORM_USER,
    "List your sign-ins",
)
END_SIGN_IN = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _CURRENT_USER_PATH + "/{id}",
    ById,
    Nothing,
    PLATFORM_USER,
    "End one of your sign-ins",
    "sign-in.end",
    204,
)
CHANGE_PASSWORD = Operation(
    _OWNING_SERVICE,
    "PUT",
    "/api/me/password",
    PasswordChange,
    Nothing,
    PLATFORM_USER,
    "Set your password, and end your other sign-ins",
    "user.password",
    204,
)
