"""Applies holds and erasures to one service's database. Every function is idempotent."""

from sqlalchemy import BigInteger, case, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload
from citewell_common.retention.guards import format_person_target, lock_holds, lock_targets
from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.models import ErasedCount, ErasureFence, ExpiryRecord, Hold, ReleasedHold
from citewell_common.retention.policy import Erasure
from citewell_contracts.custody import ExpiryPreview, HoldTargetNotFound
from citewell_contracts.problems import Conflict
from citewell_contracts.retention import (
    AcknowledgedRecords,
    EraseRequest,
    ErasureReport,
    ExpiryRecordView,
    FenceRequest,
    HoldReplica,
    LocatedTarget,
    PersonIdentities,
    PreviewRequest,
    TargetReference,
)
from citewell_contracts.wire import Page

SWEEP_RETENTION = JobKind("retention.sweep-now", JobPayload, max_attempts=None)
_EXPIRY_RECORD_BATCH_SIZE = 100


async def locate_target(
    app: AppContext, session: AsyncSession, tenant_id: str, target: TargetReference
) -> LocatedTarget:
    located_target = await app.get_dependency(RetentionHooks).locators[target.kind](
        session, tenant_id, target.reference
    )
    if located_target is None:
        raise HoldTargetNotFound(f"There is no {target.kind.lower()} {target.reference!r} to hold.")
    return located_target


async def replicate_hold(app: AppContext, session: AsyncSession, tenant_id: str, hold: HoldReplica) -> None:
    await lock_holds(session, exclusive=True)
    if await session.get(ReleasedHold, hold.id):
        return
    if hold.confirm and not await session.scalar(select(Hold.id).where(Hold.id == hold.id).limit(1)):
        located_target = await locate_target(app, session, tenant_id, hold.confirm)
        if not hold.targets[0].endswith(f":{located_target.id}"):
            raise HoldTargetNotFound(
                "The hold's target was deleted, and its code now belongs to another resource."
            )
    common_values = {"id": hold.id, "min_seconds": hold.min_seconds, "max_seconds": hold.max_seconds}
    rows = [{**common_values, "target": target} for target in hold.targets]
    await session.execute(insert(Hold).values(rows).on_conflict_do_nothing())
    # A target that left the policy loses only `max_seconds`, so a stale replica can never lift a hold.
    max_seconds = case((Hold.target.in_(hold.targets), literal(hold.max_seconds, BigInteger)))
    await session.execute(update(Hold).filter_by(id=hold.id).values(max_seconds=max_seconds))
    if hold.max_seconds:
        await enqueue_job(
            session,
            SWEEP_RETENTION,
            "",
            JobPayload(),
            key="",
            delay=hold.max_seconds if hold.max_seconds < 60 else 0,
        )


async def drop_hold(session: AsyncSession, hold_id: str) -> None:
    await lock_holds(session, exclusive=True)
    await session.execute(insert(ReleasedHold).values(id=hold_id).on_conflict_do_nothing())
    await session.execute(delete(Hold).where(Hold.id == hold_id))
    await enqueue_job(session, SWEEP_RETENTION, "", JobPayload(), key="")


async def preview_expiry(app: AppContext, request: PreviewRequest) -> Page[ExpiryPreview]:
    all_data = app.get_dependency(RetentionHooks).expiring_data.values()
    async with app.db.begin_snapshot() as session:
        previews = [await data.preview_rows(session, request) for data in all_data]
    return Page(items=[preview for preview in previews if preview.count])


async def take_expiry_records(app: AppContext, acknowledged: AcknowledgedRecords) -> Page[ExpiryRecordView]:
    """Delete the `acknowledged` records, and return the oldest of the others."""
    async with app.db.begin_transaction() as session:
        await session.execute(delete(ExpiryRecord).where(ExpiryRecord.id.in_(acknowledged.ids)))
        records = await session.scalars(
            select(ExpiryRecord).order_by(ExpiryRecord.id).limit(_EXPIRY_RECORD_BATCH_SIZE)
        )
        return Page(items=[ExpiryRecordView.model_validate(record) for record in records])


async def fence_person(session: AsyncSession, request: FenceRequest) -> None:
    targets = _list_targets(request)
    await lock_targets(session, *targets, exclusive=True)
    now = func.clock_timestamp()
    rows = insert(ErasureFence).values(
        [{"target": target, "erased_at": request.at, "fenced_at": now} for target in targets]
    )
    updated_values = {"erased_at": request.at, "fenced_at": now}
    await session.execute(
        rows.on_conflict_do_update(
            index_elements=["target"], set_=updated_values, where=ErasureFence.erased_at < request.at
        )
    )


async def erase_person(app: AppContext, session: AsyncSession, request: EraseRequest) -> ErasureReport:
    """Run the service's erasers. The `removed` counts include earlier passes of the same erasure."""
    await lock_holds(session)
    latest_fence = select(func.max(ErasureFence.fenced_at)).where(
        ErasureFence.target.in_(_list_targets(request))
    )
    fenced_at = await session.scalar(latest_fence)
    if fenced_at is None:
        raise Conflict(f"Erasure {request.id} has no fence. Call FENCE_PERSON first.")
    erasure, counts_by_name = Erasure(app, request.principals, fenced_at), {}
    for name, eraser in app.get_dependency(RetentionHooks).erasers.items():
        counts = await eraser(session, erasure)
        insert_statement = insert(ErasedCount).values(
            erasure_id=request.id, data=name, removed=counts.removed
        )
        upsert_statement = insert_statement.on_conflict_do_update(
            index_elements=["erasure_id", "data"], set_={"removed": ErasedCount.removed + counts.removed}
        )
        total_removed = await session.scalar(upsert_statement.returning(ErasedCount.removed))
        counts_by_name[name] = counts.model_copy(update={"removed": total_removed})
    return ErasureReport(by_data=counts_by_name)


async def run_sweepers(app: AppContext) -> None:
    for sweeper in app.get_dependency(RetentionHooks).sweepers.values():
        async with app.db.begin_transaction() as session:
            await lock_holds(session)
            await sweeper(session)


def _list_targets(identities: PersonIdentities) -> list[str]:
    return sorted({format_person_target(principal.key) for principal in identities.principals})
