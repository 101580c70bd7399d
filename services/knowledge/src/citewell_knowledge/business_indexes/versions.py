"""Resolves conflicts between versions of a reference, independently of their arrival order."""

from typing import NamedTuple

from citewell_contracts.business import ItemStatus


class ReferenceState(NamedTuple):
    """The versioning columns of `business_reference`. The field names are used as column names."""

    version: int
    # None for a removed reference.
    digest: str | None
    # True if it was removed only because a full sync omitted it, so that the same version can be restored.
    missing: bool = False


def classify_change(stored: ReferenceState | None, incoming: ReferenceState) -> ItemStatus:
    """Return the effect of applying `incoming` to `stored`. STALE and UNCHANGED mean that it is ignored."""
    if stored is None:
        return ItemStatus.CREATED if incoming.digest else ItemStatus.REMOVED
    if incoming.version < stored.version:
        return ItemStatus.STALE
    if incoming == stored:
        return ItemStatus.UNCHANGED
    is_deleted_at_same_version = (
        incoming.version == stored.version and stored.digest is None and not stored.missing
    )
    if is_deleted_at_same_version:
        return ItemStatus.STALE
    if incoming.digest is None:
        return ItemStatus.REMOVED
    return ItemStatus.UPDATED if stored.digest else ItemStatus.CREATED
