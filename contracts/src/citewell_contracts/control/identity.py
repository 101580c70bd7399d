"""API keys, embedding applications, and the caller's identity."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, model_validator

from citewell_contracts.access import ANY_CALLER, PLATFORM_USER, Caller, Placement, Right, Role, RoleBinding
from citewell_contracts.control.people import IDENTITY_MANAGER, UserView
from citewell_contracts.control.tenants import TenantView
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import (
    ById,
    Id,
    Input,
    Name,
    Nothing,
    Page,
    PageRequest,
    Timestamp,
    TokenLimit,
    Wire,
)

EMBED_AUDIENCE = "citewell"
USER_HEADER = "X-Citewell-User"
_MAX_EXPIRY = datetime(9000, 1, 1, tzinfo=UTC)


def _normalize_origin(origin: str) -> str:
    parts = urlsplit(origin.strip().lower())
    host, default_port = parts.hostname or "", {"http": 80, "https": 443}.get(parts.scheme)
    if (
        not host
        or not default_port
        or "*" in host
        or "@" in parts.netloc
        or parts.path.strip("/")
        or parts.query
    ):
        raise ValueError("write an origin as https://host or https://host:port, without path or wildcard")
    host = f"[{host}]" if ":" in host else host.encode("idna").decode()
    return f"{parts.scheme}://{host}" + ("" if parts.port in (None, default_port) else f":{parts.port}")


Origins = Annotated[
    list[Annotated[str, StringConstraints(max_length=300), AfterValidator(_normalize_origin)]],
    Field(max_length=100),
]
PerMinute = Annotated[int, Field(ge=1, le=10_000_000)]


class KeyRole(Placement):
    role: Role


class NewKey(Input):
    name: Name
    user_id: Id | None = Field(default=None, description="The key's owner. Defaults to the caller.")
    roles: list[KeyRole] | None = Field(
        default=None, max_length=50, description="Limits the key to these roles."
    )
    rights: list[Right] | None = Field(
        default=None, description="Limits the key to these rights. Defaults to no rights if `roles` is set."
    )
    expires_at: Timestamp | None = None
    requests_per_minute: PerMinute | None = None
    embed_app_id: Id | None = Field(
        default=None, description="The key then acts as a user of this application."
    )
    user_header: str = Field(
        default=USER_HEADER,
        pattern=r"^[Xx]-[A-Za-z0-9-]{1,60}$",
        description="The request header that identifies that user.",
    )

    @model_validator(mode="after")
    def _validate_options(self) -> Self:
        if self.expires_at and not datetime.now(UTC) < self.expires_at < _MAX_EXPIRY:
            raise ValueError("expiresAt must lie in the future, before the year 9000")
        if self.embed_app_id and (self.roles or self.rights):
            raise ValueError("a key that names its user holds neither roles nor rights")
        if self.user_header != USER_HEADER and not self.embed_app_id:
            raise ValueError("userHeader needs embedAppId")
        return self


class KeyView(Wire):
    id: str
    name: str
    user_id: str
    hint: str = Field(description="The key's last characters.")
    roles: list[RoleBinding] | None = Field(description="The roles that the key is limited to, or null.")
    rights: list[Right] | None
    requests_per_minute: int | None
    embed_app_id: str | None
    user_header: str | None
    made_with: str | None = Field(default=None, description="The id of the key or sign-in that created it.")
    expires_at: datetime | None
    last_used_at: datetime | None = Field(description="Accurate to five minutes.")
    created_at: datetime


class CreatedKey(KeyView):
    api_key: str = Field(description="Returned only once.")


class ListKeys(PageRequest):
    user_id: Id | None = Field(default=None, description="Defaults to the caller.")


class MadeKeys(StrEnum):
    REVOKE = "REVOKE"
    KEEP = "KEEP"


class OfLeakedKey(ById):
    leaked_since: Timestamp | None = Field(
        default=None, description="Access that was set up earlier is kept. Defaults to the key's creation."
    )


class RevokeKey(OfLeakedKey):
    leaked: bool = Field(default=False, description="Also disables the access in the key's leak preview.")
    made_keys: MadeKeys | None = Field(
        default=None,
        description="Whether to revoke the keys and sign-ins created with this key. By default they are revoked, "
        "unless the key revokes itself. The credential that sends this request is never revoked with them.",
    )

    @model_validator(mode="after")
    def _validate_leak_options(self) -> Self:
        if self.leaked and self.made_keys is MadeKeys.KEEP:
            raise ValueError("leaked=true cannot be combined with madeKeys=KEEP")
        if self.leaked_since and not self.leaked:
            raise ValueError("leakedSince needs leaked=true")
        return self


class AccessKind(StrEnum):
    """The kinds of access that a key can set up, in the order in which they are disabled."""

    USER = "USER"
    PASSWORD = "PASSWORD"
    RIGHT = "RIGHT"
    MEMBERSHIP = "MEMBERSHIP"
    PROVIDER_GROUP = "PROVIDER_GROUP"
    ROLE = "ROLE"
    APPLICATION = "APPLICATION"
    SYNC_KEY = "SYNC_KEY"
    MAPPING = "MAPPING"
    TENANT = "TENANT"
    GRANT = "GRANT"
    WEBHOOK = "WEBHOOK"


class AccessItem(Wire):
    model_config = ConfigDict(frozen=True)

    kind: AccessKind
    id: str = Field(description="For a password or right, the user's id. For a membership, the group's id.")
    detail: str | None = Field(
        default=None,
        description="The right, the member's id, the sync key's index, or the grant's knowledge base.",
    )


class NamedAccessItem(AccessItem):
    name: str


class LeakPreview(Wire):
    items: list[NamedAccessItem] = Field(description="What a revocation with `leaked` disables.")
    other_actions: dict[str, int] = Field(
        description="The number of other audit events by action. Review these in the audit log."
    )


class NewEmbedApp(Input):
    name: Name
    allowed_origins: Origins = Field(default_factory=list, description="The origins that CORS allows.")
    requests_per_minute: PerMinute | None = Field(
        default=120, description="The rate limit per user. `null` is unlimited."
    )
    tokens_per_day: TokenLimit | None = Field(
        default=2_000_000,
        description="The provider tokens of all its users per UTC day. `null` is unlimited.",
    )


class EmbedAppChanges(ById):
    name: Name | None = None
    allowed_origins: Origins | None = None
    requests_per_minute: PerMinute | None = Field(default=None, description="`null` removes the limit.")
    tokens_per_day: TokenLimit | None = Field(default=None, description="`null` removes the budget.")
    disabled: bool | None = None


class EmbedAppView(Wire):
    id: str = Field(description="The `iss` of its tokens, and the identity domain of its users.")
    name: str
    allowed_origins: list[str]
    requests_per_minute: int | None
    tokens_per_day: int | None = None
    disabled: bool
    created_at: datetime


class EmbedAppWithSecret(EmbedAppView):
    secret: str = Field(description="Signs its tokens. Returned only once.")


class Me(Caller):
    app_tokens_per_day: int | None = Field(default=None, exclude=True)
    tenant: TenantView
    user: UserView | None = Field(description="Absent for an embed user.")


_OWNING_SERVICE = ServiceName.CONTROL
_KEYS_PATH, _APPS_PATH, _APP_PATH = "/api/keys", "/api/embed-apps", "/api/embed-apps/{id}"

GET_ME = Operation(
    _OWNING_SERVICE, "GET", "/api/me", Nothing, Me, ANY_CALLER, "Read the caller's identity, roles and rights"
)
RENEW_CALLER = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/callers/renew",
    Nothing,
    Caller,
    ANY_CALLER,
    "Reload the signed caller's rights; 401 if its credential has expired or was revoked",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
CREATE_KEY = Operation(
    _OWNING_SERVICE,
    "POST",
    _KEYS_PATH,
    NewKey,
    CreatedKey,
    PLATFORM_USER,
    "Create an API key",
    "key.create",
    201,
)
LIST_KEYS = Operation(
    _OWNING_SERVICE, "GET", _KEYS_PATH, ListKeys, Page[KeyView], PLATFORM_USER, "List a user's API keys"
)
PREVIEW_KEY_LEAK = Operation(
    _OWNING_SERVICE,
    "GET",
    _KEYS_PATH + "/{id}/leak-preview",
    OfLeakedKey,
    LeakPreview,
    PLATFORM_USER,
    "List the access that was set up with an API key",
)
REVOKE_KEY = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _KEYS_PATH + "/{id}",
    RevokeKey,
    Nothing,
    PLATFORM_USER,
    "Revoke an API key",
    "key.revoke",
    204,
)
CREATE_EMBED_APP = Operation(
    _OWNING_SERVICE,
    "POST",
    _APPS_PATH,
    NewEmbedApp,
    EmbedAppWithSecret,
    IDENTITY_MANAGER,
    "Register an embedding application",
    "embed-app.create",
    201,
)
LIST_EMBED_APPS = Operation(
    _OWNING_SERVICE, "GET", _APPS_PATH, PageRequest, Page[EmbedAppView], IDENTITY_MANAGER, "List applications"
)
GET_EMBED_APP = Operation(
    _OWNING_SERVICE, "GET", _APP_PATH, ById, EmbedAppView, IDENTITY_MANAGER, "Read an application"
)
CHANGE_EMBED_APP = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _APP_PATH,
    EmbedAppChanges,
    EmbedAppView,
    IDENTITY_MANAGER,
    "Change or disable an application",
    "embed-app.change",
)
REPLACE_EMBED_SECRET = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_APP_PATH}/secret",
    ById,
    EmbedAppWithSecret,
    IDENTITY_MANAGER,
    "Replace an application's secret, which invalidates its tokens",
    "embed-app.secret",
)
