"""Queries on the inference path. They use raw SQL, which has less overhead than an ORM session."""

from typing import Any, NamedTuple

from citewell_common.db.database import Database
from citewell_contracts.access import AccessScope, Ownership

_SELECT_INSTANCE_SQL = """
SELECT i.workspace_id, i.project_id, i.name, i.type, i.enabled, i.model, i.settings, i.vector_size,
       a.enabled, a.name, a.provider, a.base_url, a.api_version, a.sealed_key, i.fingerprint
FROM model_instance AS i JOIN provider_account AS a ON a.id = i.account_id
WHERE i.id = %s AND i.tenant_id = %s
"""
_PIN_VECTOR_SIZE_SQL = (
    "UPDATE model_instance SET vector_size = coalesce(vector_size, %s) WHERE id = %s RETURNING vector_size"
)


_PIN_FINGERPRINT_SQL = (
    "UPDATE model_instance SET fingerprint = coalesce(fingerprint, %s) WHERE id = %s RETURNING fingerprint"
)


class InstanceRow(NamedTuple):
    """An instance joined with its account, in the column order of `_SELECT_INSTANCE_SQL`."""

    workspace_id: str | None
    project_id: str | None
    name: str
    type: str
    is_enabled: bool
    model_name: str
    settings: dict[str, Any]
    vector_size: int | None
    is_account_enabled: bool
    account_name: str
    provider: str
    base_url: str
    api_version: str | None
    encrypted_key: str | None
    fingerprint: bytes | None


async def find_instance_row(db: Database, scope: AccessScope, instance_id: str) -> InstanceRow | None:
    """Return the instance with its account, or None if it does not exist or is outside `scope`."""
    rows = await db.fetch_rows(_SELECT_INSTANCE_SQL, (instance_id, scope.tenant_id))
    if not rows:
        return None
    row = InstanceRow(*rows[0])
    ownership = Ownership.from_ids(scope.tenant_id, row.workspace_id, row.project_id)
    return row if scope.contains_ownership(ownership) else None


async def pin_vector_size(db: Database, instance_id: str, vector_size: int) -> int:
    """Store `vector_size` unless the instance already has one, and return the size that applies."""
    rows = await db.fetch_rows(_PIN_VECTOR_SIZE_SQL, (vector_size, instance_id))
    return rows[0][0] if rows else vector_size


async def pin_fingerprint(db: Database, instance_id: str, fingerprint: bytes) -> bytes:
    """Store `fingerprint` unless the instance already has one, and return the one that applies."""
    rows = await db.fetch_rows(_PIN_FINGERPRINT_SQL, (fingerprint, instance_id))
    return rows[0][0] if rows else fingerprint
