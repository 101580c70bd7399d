"""The storage quota of a tenant."""

from pydantic import Field

from citewell_contracts.access import ADMIN, AccessRule, Right
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import TooLarge
from citewell_contracts.wire import ById, Nothing, Wire


class StorageQuotaExceeded(TooLarge):
    code = "STORAGE_QUOTA_EXCEEDED"


class SaveStorageQuota(ById):
    max_bytes: int | None = Field(ge=0, le=2**62, description="`null` removes the quota.")


class StorageQuotaView(Wire):
    max_bytes: int | None
    used_bytes: int = Field(description="The originals of all stored revisions, and unfinished uploads.")


_PATH = "/api/tenants/{id}/storage-quota"
_OPERATOR_ACCESS = AccessRule(right=Right.INSTALLATION_MANAGE)

GET_STORAGE_QUOTA = Operation(
    ServiceName.KNOWLEDGE,
    "GET",
    _PATH,
    ById,
    StorageQuotaView,
    _OPERATOR_ACCESS,
    "Read a tenant's storage quota and usage",
)
GET_OWN_STORAGE_QUOTA = Operation(
    ServiceName.KNOWLEDGE,
    "GET",
    "/api/storage-quota",
    Nothing,
    StorageQuotaView,
    ADMIN,
    "Read your tenant's storage quota and usage",
)
SAVE_STORAGE_QUOTA = Operation(
    ServiceName.KNOWLEDGE,
    "PUT",
    _PATH,
    SaveStorageQuota,
    StorageQuotaView,
    _OPERATOR_ACCESS,
    "Set a tenant's storage quota",
    "tenant.quota",
)
