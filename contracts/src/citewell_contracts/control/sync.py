"""The keys with which business systems sign their sync requests, and the routes for those requests."""

from datetime import datetime

from pydantic import Field

from citewell_contracts.access import ADMIN, ANONYMOUS
from citewell_contracts.business import Batch, BatchResult, Manifest, ManifestRequest
from citewell_contracts.knowledge.business import BATCH_BYTES, INDEX_PATH, OfSource
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import ById, Id, Nothing, Page, PageRequest, Wire


class SyncKeyView(Wire):
    id: str
    source_system: str
    created_at: datetime


class SyncKeyWithSecret(SyncKeyView):
    secret: str = Field(description="Returned only once.")


class ListSyncKeys(ById, PageRequest):
    pass


class OfSyncKey(ById):
    key_id: Id


_OWNING_SERVICE = ServiceName.CONTROL
_KEYS_PATH = f"{INDEX_PATH}/sync-keys"

CREATE_SYNC_KEY = Operation(
    _OWNING_SERVICE,
    "POST",
    _KEYS_PATH,
    OfSource,
    SyncKeyWithSecret,
    ADMIN,
    "Create a sync key",
    "sync-key.create",
    201,
)
LIST_SYNC_KEYS = Operation(
    _OWNING_SERVICE, "GET", _KEYS_PATH, ListSyncKeys, Page[SyncKeyView], ADMIN, "List sync keys"
)
REVOKE_SYNC_KEY = Operation(
    _OWNING_SERVICE,
    "DELETE",
    f"{_KEYS_PATH}/{{keyId}}",
    OfSyncKey,
    Nothing,
    ADMIN,
    "Revoke a sync key",
    "sync-key.revoke",
    204,
)
SYNC_BATCH = Operation(
    _OWNING_SERVICE,
    "POST",
    "/api/bizindex/batch",
    Batch,
    BatchResult,
    ANONYMOUS,
    "Upsert and remove references; signed with a sync key",
    body_limit=BATCH_BYTES,
    timeout=120,
)
SYNC_MANIFEST = Operation(
    _OWNING_SERVICE,
    "POST",
    "/api/bizindex/manifest",
    ManifestRequest,
    Manifest,
    ANONYMOUS,
    "List what is indexed; signed with a sync key",
)
