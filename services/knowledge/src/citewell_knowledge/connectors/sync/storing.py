"""Applies fetched items to their files, in the transaction that records their versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from sqlalchemy import select

from citewell_contracts.knowledge.files import FileSource, NameTaken
from citewell_contracts.problems import Conflict, Problem
from citewell_contracts.wire import generate_id
from citewell_knowledge.connectors.sync.state import LockedRun, sanitize_text
from citewell_knowledge.files import lifecycle
from citewell_knowledge.files.repository import IS_LATEST_REVISION, lock_files, lock_latest_revisions
from citewell_knowledge.files.revisions import append_revision, build_revision_options
from citewell_knowledge.files.scheduling import schedule_imports
from citewell_knowledge.grants.repository import delete_file_grants
from citewell_knowledge.index.layout import record_change
from citewell_knowledge.ingestion.service import Original, build_upload_revision
from citewell_knowledge.models.connectors import TrackedItem
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.quotas.service import charge_storage
from citewell_knowledge.storage.blobs import BlobWriter


@dataclass(slots=True)
class FetchResult:
    """The outcome for one item. It has neither an `original` nor a `problem` if the content is unchanged."""

    digest: str
    original: Original | None = None
    blob: Blob | None = None
    problem: Problem | None = None
    # Whether this version of the content can never be imported, so that it is not downloaded again.
    is_rejected: bool = False


async def store_results(locked: LockedRun, writer: BlobWriter, results: Sequence[FetchResult]) -> None:
    session = locked.session
    statement = select(TrackedItem).filter_by(connector_id=locked.connector.id)
    rows = await session.scalars(
        statement.where(TrackedItem.digest.in_([result.digest for result in results]))
    )
    items_by_digest = {item.digest: item for item in rows}
    pairs = [(items_by_digest[result.digest], result) for result in results]
    # After an incomplete listing, an unlisted item may still exist.
    if not locked.run.error_code:
        await _transfer_files(
            locked,
            [(item, result.original) for item, result in pairs if result.original and not item.file_id],
        )
    updater = _FileUpdater(locked)
    await updater.lock_files([item for item, _ in pairs])
    for item, result in pairs:
        await updater.apply_result(item, result)
    await updater.commit_changes(writer)
    locked.run.increment_counts(pending=-len(results))


async def _transfer_files(locked: LockedRun, new_items: Sequence[tuple[TrackedItem, Original]]) -> None:
    """Give each new item the file of an unlisted item with the same name or content, which was replaced or renamed."""
    if not new_items:
        return
    names, hashes = [item.name for item, _ in new_items], [original.sha256 for _, original in new_items]
    statement = (
        select(TrackedItem, Revision.sha256)
        .join(File, File.id == TrackedItem.file_id)
        .join(Revision, IS_LATEST_REVISION)
        .where(TrackedItem.connector_id == locked.connector.id, TrackedItem.listed_run_id != locked.run.id)
        .where(TrackedItem.name.in_(names) | Revision.sha256.in_(hashes))
    )
    candidates = dict((await locked.session.execute(statement)).all())
    for item, original in new_items:
        # Among copies with equal content, the one with the same base name is the one that was moved.
        scores = {
            candidate: (
                candidate.name == item.name,
                PurePosixPath(candidate.name).name == PurePosixPath(item.name).name,
            )
            for candidate, sha256 in candidates.items()
            # With source permissions, another document of the same name would open the old one to its readers.
            if sha256 == original.sha256
            or (candidate.name == item.name and not locked.connector.reads_permissions)
        }
        if scores:
            predecessor = max(scores, key=scores.__getitem__)
            del candidates[predecessor]
            await locked.session.delete(predecessor)
            await locked.session.flush()
            item.file_id, item.is_deleted = predecessor.file_id, predecessor.is_deleted
            item.previous_policy_id = predecessor.previous_policy_id
            if predecessor.name != item.name:
                await _restrict_moved_file(locked, item, predecessor.name)


async def _restrict_moved_file(locked: LockedRun, item: TrackedItem, old_name: str) -> None:
    """Equal content, such as a blank template, does not prove a move, so nothing of the old file may widen access."""
    session, base_id = locked.session, locked.knowledge_base.id
    files = await lock_files(session, File.id == item.file_id)
    await delete_file_grants(session, base_id, [file.id for file in files])
    is_edited = any(revision.edited for revision in (await lock_latest_revisions(session, files)).values())
    if is_edited and PurePosixPath(old_name).parent != PurePosixPath(item.name).parent:
        await lifecycle.set_files_enabled(session, base_id, files, False)
        problem = Conflict(
            "The file was disabled, because it moved to another folder with an editor's changes. Review and enable it."
        )
        locked.record_errors([(item.name, problem)])


class _FileUpdater:
    """Changes the files of one batch."""

    def __init__(self, locked: LockedRun) -> None:
        self._locked = locked
        self._files_by_id: dict[str | None, File] = {}
        self._latest_revisions: dict[str, Revision] = {}
        self._file_ids_by_name: dict[str, str] = {}
        self._new_revisions: dict[Blob, Revision] = {}
        self._new_files: dict[TrackedItem, File] = {}
        self._restored_files: list[File] = []
        self._moved_file_ids: list[str] = []

    async def lock_files(self, items: Sequence[TrackedItem]) -> None:
        """Lock the files of `items`, and find the files that have the names that `items` may receive."""
        session = self._locked.session
        files = await lock_files(session, File.id.in_([item.file_id for item in items if item.file_id]))
        self._files_by_id = {file.id: file for file in files}
        self._latest_revisions = await lock_latest_revisions(session, files)
        names = [name for item in items for name in self._list_candidate_names(item)]
        statement = select(File.name, File.id).filter_by(
            base_id=self._locked.knowledge_base.id, deleted_at=None
        )
        self._file_ids_by_name = dict((await session.execute(statement.where(File.name.in_(names)))).all())

    async def apply_result(self, item: TrackedItem, result: FetchResult) -> None:
        file, problem = self._files_by_id.get(item.file_id), result.problem
        item.is_pending = False
        try:
            if result.original and result.blob:
                await self._store_content(item, file, result.original, result.blob)
            elif file and not file.deleted_at:
                self._locked.run.increment_counts(moved=await self._apply_name(item, file))
                if not (problem or result.is_rejected):
                    file.source = self._build_source(item, file)
            else:
                item.stored_name = item.name
        except NameTaken as error:
            problem = error
        if problem or result.is_rejected:
            item.stored_version = item.version if result.is_rejected else None
            item.error_code = item.error_detail = None
        if problem:
            item.error_code, item.error_detail = problem.code, sanitize_text(problem.detail)

    async def commit_changes(self, writer: BlobWriter) -> None:
        session, corpus = self._locked.session, self._locked.knowledge_base.corpus
        await writer.attach_blobs(session, list(self._new_revisions))
        await session.flush()
        for item, file in self._new_files.items():
            item.file_id = file.id
        if self._restored_files:
            await lifecycle.restore_files(session, corpus, self._restored_files)
        if self._moved_file_ids:
            await record_change(session, corpus.id, self._moved_file_ids)
        revisions = list(self._new_revisions.values())
        await schedule_imports(session, corpus, revisions)
        stored_bytes = sum(revision.size for revision in revisions)
        await charge_storage(
            self._locked.app,
            session,
            corpus.tenant_id,
            stored_bytes,
            digests=[revision.sha256 for revision in revisions],
        )

    async def _store_content(
        self, item: TrackedItem, file: File | None, original: Original, blob: Blob
    ) -> None:
        locked = self._locked
        previous_revision = self._latest_revisions[file.id] if file else None
        has_new_content = not previous_revision or previous_revision.sha256 != original.sha256
        # A file that an editor deleted stays deleted until its content changes.
        if file and file.deleted_at and not (item.is_deleted or has_new_content):
            item.stored_version, item.stored_name = item.version, item.name
            return
        if file is None or (file.deleted_at and file.has_source_permissions and has_new_content):
            previous_revision = None
            file = File(
                enabled=file.enabled if file else True,
                attributes=lifecycle.get_user_metadata(file) if file else {},
                id=generate_id(),
                base_id=locked.knowledge_base.id,
                latest_revision_id=generate_id(),
                has_source_permissions=locked.connector.reads_permissions,
            )
            file.name = self._claim_name(item, file)
            locked.session.add(file)
            self._new_files[item] = file
            locked.run.increment_counts(added=1)
        elif file.deleted_at:
            if has_new_content:  # It may be another document at the same path.
                await delete_file_grants(locked.session, file.base_id, [file.id])
            await lifecycle.update_labels(locked.session, file, name=self._claim_name(item, file))
            self._restored_files.append(file)
            locked.run.increment_counts(added=1)
        else:
            locked.run.increment_counts(moved=await self._apply_name(item, file), updated=has_new_content)
        if has_new_content:
            blob.owner_id = file.id
            options = build_revision_options(locked.knowledge_base.settings, None)
            revision = build_upload_revision(original, blob, options, None)
            self._new_revisions[blob] = append_revision(locked.session, file, previous_revision, revision)
        item.stored_version, item.is_deleted, item.error_code, item.error_detail = (
            item.version,
            False,
            None,
            None,
        )
        file.source = self._build_source(item, file)

    async def _apply_name(self, item: TrackedItem, file: File) -> bool:
        """Rename `file` if its item was renamed, and return whether it was. Otherwise an editor's name is kept."""
        if item.stored_name == item.name or (name := self._claim_name(item, file)) == file.name:
            return False
        old_name = file.name
        await lifecycle.update_labels(self._locked.session, file, name=name)
        # The old name is free for the next item only once the unique index has the new one.
        await self._locked.session.flush()
        self._file_ids_by_name.pop(old_name, None)
        self._moved_file_ids.append(file.id)
        return True

    def _list_candidate_names(self, item: TrackedItem) -> list[str]:
        """Return the item's name in the knowledge base, and the name that it takes if another file has that."""
        path = PurePosixPath(self._locked.connector.folder + item.name)
        return [str(path), str(path.with_stem(f"{path.stem} ({item.digest[:8]})"))]

    def _claim_name(self, item: TrackedItem, file: File) -> str:
        names = self._list_candidate_names(item)
        for name in names:
            if self._file_ids_by_name.setdefault(name, file.id) == file.id:
                # Without a `stored_name`, each later run checks whether the preferred name is free.
                item.stored_name = item.name if name == names[0] else None
                return name
        raise lifecycle.build_name_taken_error(names[0])

    def _build_source(self, item: TrackedItem, file: File) -> dict[str, object]:
        source = FileSource(
            connector_id=item.connector_id,
            id=item.source_id,
            version=item.version,
            url=item.url,
            modified_at=item.modified_at,
            permissions=file.has_source_permissions,
        )
        return source.model_dump(mode="json")
