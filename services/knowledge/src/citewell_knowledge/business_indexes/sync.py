"""Applies a source system's batches of references, and lists the versions that are indexed."""

import asyncio
from dataclasses import dataclass
from typing import Any

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.db.pagination import decode_cursor, encode_cursor
from citewell_common.retention.guards import find_erased_principals, lock_holds
from citewell_contracts.access import Principal, Role
from citewell_contracts.business import BatchResult, ItemStatus, Manifest, RecordKey, Reference, Removal
from citewell_contracts.knowledge.business import ApplyBatch, ReadManifest
from citewell_contracts.wire import generate_id
from citewell_knowledge.business_indexes import repository
from citewell_knowledge.business_indexes.repository import ResourceKey
from citewell_knowledge.business_indexes.service import get_authorized_index
from citewell_knowledge.business_indexes.versions import ReferenceState, classify_change
from citewell_knowledge.index.segments import Source, build_text_segments
from citewell_knowledge.index.writer import hide_segments, put_sources, remove_sources
from citewell_knowledge.models.index import Segment

_MANIFEST_PAGE_SIZE = 10_000


@dataclass
class _PendingReference:
    """The state of one reference while a batch is applied."""

    id: str
    state: ReferenceState | None = None
    is_held: bool = False
    # The last item of the batch that changed `state`.
    applied_item: Reference | Removal | None = None

    def apply_item(self, item: Reference | Removal) -> ItemStatus:
        """Apply `item` unless it is stale, unchanged, or would overwrite a held reference."""
        if isinstance(item, Reference):
            incoming = ReferenceState(item.version, item.digest())
        else:
            incoming = ReferenceState(item.version, None, item.missing)
        status = classify_change(self.state, incoming)
        if status in (ItemStatus.STALE, ItemStatus.UNCHANGED):
            return status
        if self.is_held and isinstance(item, Reference):
            return ItemStatus.HELD
        self.state, self.applied_item = incoming, item
        return status


async def apply_batch(session: AsyncSession, context: CallerContext, batch: ApplyBatch) -> BatchResult:
    """Apply the upserts and then the removals. An upsert is STALE if its owner was erased during the request."""
    tenant_id = context.caller.tenant_id
    await lock_holds(session)
    await get_authorized_index(session, context, batch.id, Role.EDITOR, lock=True)
    references = await _load_pending_references(session, batch)
    owner_keys = {owner_key for item in batch.upserts if (owner_key := _get_owner_key(tenant_id, item))}
    erased_keys = await find_erased_principals(session, owner_keys, context.caller.began_at)
    result = BatchResult(
        upserts=[
            ItemStatus.STALE
            if _get_owner_key(tenant_id, item) in erased_keys
            else references[_get_resource_key(item)].apply_item(item)
            for item in batch.upserts
        ],
        removals=[references[_get_resource_key(item)].apply_item(item) for item in batch.removals],
    )
    changed = [reference for reference in references.values() if reference.applied_item]
    await _write_references(
        session, tenant_id, batch, [reference for reference in changed if not reference.is_held]
    )
    await _hide_held_references(session, batch.id, [reference for reference in changed if reference.is_held])
    return result


async def read_manifest(session: AsyncSession, context: CallerContext, request: ReadManifest) -> Manifest:
    """Return one page of the versions and digests of a source system's live references."""
    after_key = None
    if request.cursor:
        # A resource type cannot contain a slash.
        resource_type, _, resource_id = decode_cursor(request.cursor).partition("/")
        after_key = (resource_type, resource_id)
    await get_authorized_index(session, context, request.id, Role.EDITOR)
    entries = await repository.list_manifest_entries(
        session, request.id, request.source_system, request.resource_type, after_key, _MANIFEST_PAGE_SIZE
    )
    cursor = (
        encode_cursor(f"{entries[-1][0]}/{entries[-1][1]}") if len(entries) == _MANIFEST_PAGE_SIZE else None
    )
    return Manifest(items=entries, next_cursor=cursor)


def _get_resource_key(item: RecordKey) -> ResourceKey:
    return item.resource_type, item.resource_id


def _get_owner_key(tenant_id: str, item: Reference) -> str | None:
    return Principal(tenant=tenant_id, **dict(item.owner)).key if item.owner else None


async def _load_pending_references(
    session: AsyncSession, batch: ApplyBatch
) -> dict[ResourceKey, _PendingReference]:
    """Return the stored state of each resource in `batch`, or a new id if it has none."""
    references = {
        _get_resource_key(item): _PendingReference(generate_id())
        for item in (*batch.upserts, *batch.removals)
    }
    stored_states = await repository.get_reference_states(session, batch.id, batch.source_system, references)
    for key, (reference_id, state, is_held) in stored_states.items():
        references[key] = _PendingReference(reference_id, state, is_held)
    return references


async def _write_references(
    session: AsyncSession, tenant_id: str, batch: ApplyBatch, references: list[_PendingReference]
) -> None:
    if not references:
        return
    await repository.upsert_references(
        session, [_build_row(tenant_id, batch, reference) for reference in references]
    )
    upserts = [
        (reference.id, reference.applied_item)
        for reference in references
        if isinstance(reference.applied_item, Reference)
    ]
    sources = await asyncio.to_thread(
        lambda: [
            Source(reference_id, str(item.version), build_text_segments(item.index_text))
            for reference_id, item in upserts
        ]
    )
    await put_sources(session, batch.id, sources)
    removed_ids = [reference.id for reference in references if isinstance(reference.applied_item, Removal)]
    await remove_sources(session, batch.id, removed_ids)


async def _hide_held_references(
    session: AsyncSession, index_id: str, references: list[_PendingReference]
) -> None:
    """Mark `references` as removed and exclude them from search. Their content stays until the hold ends."""
    if references:
        states_by_id = {reference.id: reference.state for reference in references if reference.state}
        await repository.update_reference_states(session, states_by_id)
        await hide_segments(
            session, index_id, Segment.source_id.in_([reference.id for reference in references])
        )


def _build_row(tenant_id: str, batch: ApplyBatch, reference: _PendingReference) -> dict[str, Any]:
    """Build a `business_reference` row. A removal becomes a tombstone without content."""
    assert reference.applied_item and reference.state
    upsert = reference.applied_item if isinstance(reference.applied_item, Reference) else None
    return {
        "id": reference.id,
        "index_id": batch.id,
        "source_system": batch.source_system,
        "resource_type": reference.applied_item.resource_type,
        "resource_id": reference.applied_item.resource_id,
        **reference.state._asdict(),
        "resolver_key": upsert.resolver_key if upsert else "",
        "attributes": upsert.metadata if upsert else {},
        "audience": upsert.audience if upsert else [],
        "owner_key": _get_owner_key(tenant_id, upsert) if upsert else None,
    }
