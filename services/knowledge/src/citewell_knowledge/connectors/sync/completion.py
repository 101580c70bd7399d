"""The last phases of a run, which delete the files of unlisted items and wait for the imports."""

from sqlalchemy import ColumnElement, exists, func, insert, literal, select, union_all, update

from citewell_common.jobs.kinds import RetryLater
from citewell_contracts.knowledge.connectors import RunPhase, RunState
from citewell_contracts.knowledge.files import FileStatus, is_mass_deletion
from citewell_knowledge.connectors.repository import match_connector_files
from citewell_knowledge.connectors.scheduling import end_run
from citewell_knowledge.connectors.sync.permissions import clear_previous_policies
from citewell_knowledge.connectors.sync.state import LockedRun, RunJob, begin_run_transaction
from citewell_knowledge.files.bulk import reparse_files
from citewell_knowledge.files.lifecycle import FILES_PER_TRANSACTION, delete_files
from citewell_knowledge.files.repository import IS_LATEST_REVISION, lock_files
from citewell_knowledge.models.connectors import RunError, TrackedItem
from citewell_knowledge.models.files import PENDING_STATUSES, File, Revision

_IMPORT_POLL_SECONDS = 0.5
_FILES_PER_POLL_SECOND = 200
# The codes of import failures that are caused by a model or a store, and not by the file's content.
_TRANSIENT_CODE_PATTERN = "^(PROVIDER_|MODEL_|STORE_|RATE_LIMITED|DEADLINE_EXCEEDED|JOB_ABANDONED)"


def _match_active_files(locked: LockedRun, *item_conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return match_connector_files(locked.connector.id, *item_conditions) & File.deleted_at.is_(None)


async def _count_files(locked: LockedRun, *conditions: ColumnElement[bool]) -> int:
    return await locked.session.scalar(select(func.count()).select_from(File).where(*conditions)) or 0


async def delete_unlisted_files(job: RunJob) -> None:
    """Delete the files of unlisted items if the listing was complete, and the deletion needs no confirmation."""
    async with begin_run_transaction(job) as locked:
        # A resumed run that has begun to delete has already passed the check.
        may_delete = not locked.run.error_code and (
            locked.run.counts.get("deleted") or await _check_deletion(locked)
        )
    while may_delete:
        async with begin_run_transaction(job) as locked:
            may_delete = await _delete_batch(locked)
    async with begin_run_transaction(job) as locked:
        await _retry_failed_imports(locked)
        locked.run.phase = RunPhase.INDEXING


async def _check_deletion(locked: LockedRun) -> bool:
    """Return whether the run may delete its unlisted files. If not, record their number as `missing`."""
    run = locked.run
    missing_count = await _count_files(
        locked, _match_active_files(locked, TrackedItem.listed_run_id != run.id)
    )
    previous_count = await _count_files(locked, _match_active_files(locked)) - run.counts.get("added", 0)
    # An unmounted share and an account that lost its access both look like an empty source.
    is_suspicious = not run.counts.get("listed") or is_mass_deletion(missing_count, previous_count)
    needs_confirmation = is_suspicious and missing_count > run.confirmed_deletions
    run.counts = run.counts | {"missing": missing_count if needs_confirmation else 0}
    return not needs_confirmation


async def _delete_batch(locked: LockedRun) -> bool:
    """Delete the files of some unlisted items, and return whether there were any such items."""
    session, run = locked.session, locked.run
    is_own_item = TrackedItem.connector_id == run.connector_id
    batch = select(TrackedItem.digest).where(
        is_own_item, TrackedItem.listed_run_id != run.id, ~TrackedItem.is_deleted
    )
    digests = (await session.scalars(batch.limit(FILES_PER_TRANSACTION))).all()
    if not digests:
        return False
    is_in_batch = TrackedItem.digest.in_(digests)
    if files := await lock_files(session, _match_active_files(locked, is_in_batch)):
        await delete_files(session, locked.knowledge_base.id, files, deletion_id=run.id)
        run.increment_counts(deleted=len(files))
    await session.execute(
        update(TrackedItem).where(is_own_item, is_in_batch).values(is_deleted=True, stored_version=None)
    )
    return True


async def _retry_failed_imports(locked: LockedRun) -> None:
    has_failed_earlier = exists().where(
        IS_LATEST_REVISION,
        Revision.status == FileStatus.FAILED,
        Revision.error_code.regexp_match(_TRANSIENT_CODE_PATTERN),
        Revision.created_at < locked.run.created_at,
    )
    while files := await lock_files(
        locked.session, _match_active_files(locked), has_failed_earlier, limit=FILES_PER_TRANSACTION
    ):
        await reparse_files(locked.session, locked.knowledge_base, files)


async def wait_for_imports(job: RunJob) -> None:
    """End the run once none of its files is being imported. Until then, raise `RetryLater`."""
    async with begin_run_transaction(job) as locked:
        is_importing = exists().where(IS_LATEST_REVISION, Revision.status.in_(PENDING_STATUSES))
        importing_count = await _count_files(locked, _match_active_files(locked), is_importing)
        await clear_previous_policies(locked)
        run = locked.run
        run.counts = run.counts | {"indexing": importing_count}
        if not importing_count:
            await record_item_errors(locked)
            state = RunState.NEEDS_CONFIRMATION if run.counts.get("missing") else RunState.SUCCEEDED
            await end_run(locked.session, locked.connector, run, RunState.FAILED if run.error_code else state)
            return
    raise RetryLater(max(_IMPORT_POLL_SECONDS, min(importing_count / _FILES_PER_POLL_SECOND, 10)))


async def record_item_errors(locked: LockedRun) -> None:
    """Add the download and import errors of the listed items to the run's errors, including earlier ones."""
    session, run = locked.session, locked.run
    items = select(literal(run.id), TrackedItem.name).where(
        TrackedItem.connector_id == run.connector_id, TrackedItem.listed_run_id == run.id
    )
    download_errors = items.add_columns(TrackedItem.error_code, TrackedItem.error_detail).where(
        TrackedItem.error_code.is_not(None)
    )
    import_errors = items.add_columns(Revision.error_code, func.coalesce(Revision.error_detail, "")).where(
        TrackedItem.error_code.is_(None),
        File.id == TrackedItem.file_id,
        File.deleted_at.is_(None),
        IS_LATEST_REVISION,
        Revision.status == FileStatus.FAILED,
    )
    statement = insert(RunError).from_select(
        ["run_id", "name", "code", "detail"], union_all(download_errors, import_errors)
    )
    run.increment_counts(failed=len((await session.scalars(statement.returning(RunError.id))).all()))
