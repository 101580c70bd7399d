"""Provider accounts: a base URL and its API key."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from citewell_contracts.access import PLATFORM_USER, AccessRule, Right
from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, InvalidRequest, NotFound
from citewell_contracts.wire import ById, Id, Input, Name, Nothing, Page, PageRequest, Wire

MODEL_MANAGER = AccessRule(right=Right.MODEL_MANAGE)
KEY_MASK = "********"


def _validate_api_key(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("a key holds only printable ASCII; copy it again")
    return key


ApiKey = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=8192), AfterValidator(_validate_api_key)
]
Url = Annotated[str, StringConstraints(max_length=2000)]


class ProviderAccountNotFound(NotFound):
    code = "PROVIDER_ACCOUNT_NOT_FOUND"


class ProviderAccountDisabled(Conflict):
    code = "PROVIDER_ACCOUNT_DISABLED"


class ProviderAccountInUse(Conflict):
    code = "PROVIDER_ACCOUNT_IN_USE"


class CredentialRequired(InvalidRequest):
    code = "CREDENTIAL_REQUIRED"


class CredentialUnreadable(Conflict):
    code = "CREDENTIAL_UNREADABLE"


class SettingIsFixed(Conflict):
    code = "SETTING_IS_FIXED"


class ProviderView(Wire):
    id: str
    name: str
    base_url: str | None
    types: list[ModelType]


class NewAccount(Input):
    name: Name
    provider: Id = Field(description="An id from /api/models/providers.")
    base_url: Url | None = Field(default=None, description="Defaults to the provider's standard URL.")
    api_key: ApiKey | None = Field(default=None, repr=False)
    api_version: str | None = Field(
        default=None, pattern=r"^[A-Za-z0-9.-]{1,40}$", description="For Azure's older paths, or Anthropic."
    )
    enabled: bool = True


class SaveAccount(ById, NewAccount):
    """The account's new fields. A masked or omitted `apiKey` is unchanged, and null removes it."""

    model_config = ConfigDict(extra="ignore")

    revision: Id


class AccountView(Wire):
    id: str
    name: str
    provider: str
    base_url: str
    api_key: str | None = Field(description="A mask when a key is stored.")
    api_version: str | None
    enabled: bool
    revision: str
    created_at: datetime


_OWNING_SERVICE = ServiceName.GATEWAY
_COLLECTION_PATH = "/api/models/accounts"
_ITEM_PATH = f"{_COLLECTION_PATH}/{{id}}"

LIST_PROVIDERS = Operation(
    _OWNING_SERVICE,
    "GET",
    "/api/models/providers",
    Nothing,
    Page[ProviderView],
    PLATFORM_USER,
    "List providers",
)
CREATE_ACCOUNT = Operation(
    _OWNING_SERVICE,
    "POST",
    _COLLECTION_PATH,
    NewAccount,
    AccountView,
    MODEL_MANAGER,
    "Add an account",
    "model_account.create",
    201,
)
LIST_ACCOUNTS = Operation(
    _OWNING_SERVICE, "GET", _COLLECTION_PATH, PageRequest, Page[AccountView], MODEL_MANAGER, "List accounts"
)
GET_ACCOUNT = Operation(
    _OWNING_SERVICE, "GET", _ITEM_PATH, ById, AccountView, MODEL_MANAGER, "Read an account"
)
SAVE_ACCOUNT = Operation(
    _OWNING_SERVICE,
    "PUT",
    _ITEM_PATH,
    SaveAccount,
    AccountView,
    MODEL_MANAGER,
    "Save an account",
    "model_account.save",
)
DELETE_ACCOUNT = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _ITEM_PATH,
    ById,
    Nothing,
    MODEL_MANAGER,
    "Delete an account",
    "model_account.delete",
    204,
)
