"""Rules that apply the deletions, moves and edits made after a backup to restored files and summaries."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress

from sqlalchemy import FromClause, and_, case, func, or_, select, update
from sqlalchemy.dialects.postgresql import aggregate_order_by
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.maintenance.restore import RestoreNotice, RestoreRule, create_update_action, keep_rows
from citewell_common.retention.policy import Condition
from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.problems import UnderHold
from citewell_knowledge.files import lifecycle
from citewell_knowledge.files.repository import lock_files
from citewell_knowledge.index.layout import record_change
from citewell_knowledge.index.writer import hide_segments
from citewell_knowledge.models.files import File, PreviousFileLabels, Revision
from citewell_knowledge.models.index import Segment
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.models.summaries import RESTORABLE_DELETION_ID, SummaryCorpus

_IS_IN_KNOWLEDGE_BASE = File.base_id.in_(select(KnowledgeBase.id))
_IS_NOT_DELETED = File.deleted_at.is_(None)
_IS_ACTIVE_SUMMARY = and_(File.base_id.in_(select(SummaryCorpus.corpus_id)), _IS_NOT_DELETED)
_REVISION_FINGERPRINT = func.concat(Revision.sha256, case((Revision.edited, Revision.artifact_id)))
# Identifies the content of the live revision and of a pending one. A reparse does not change it.
_CONTENT_FINGERPRINT = (
    select(func.array_agg(aggregate_order_by(_REVISION_FINGERPRINT.distinct(), _REVISION_FINGERPRINT)))
    .where(
        Revision.file_id == File.id,
        or_(
            Revision.id == File.live_revision_id,
            and_(Revision.id == File.latest_revision_id, Revision.status != FileStatus.FAILED),
        ),
    )
    .correlate(File)
    .scalar_subquery()
)
_OUTDATED_FILES_NOTICE = RestoreNotice(
    "These files were replaced or edited after the backup, and are disabled. Update each file, then enable it",
    func.concat(
        select(KnowledgeBase.code).where(KnowledgeBase.id == File.base_id).correlate(File).scalar_subquery(),
        *(": ", File.name, " (", File.id, ")"),
    ),
)


async def _iter_locked_batches(
    session: AsyncSession, condition: Condition
) -> AsyncIterator[tuple[str, list[File]]]:
    """Lock the files that match `condition`, and yield them as (corpus id, batch of files)."""
    files_by_corpus: dict[str, list[File]] = {}
    for file in await lock_files(session, condition):
        files_by_corpus.setdefault(file.base_id, []).append(file)
    batch_size = lifecycle.FILES_PER_TRANSACTION
    for corpus_id, files in files_by_corpus.items():
        for start in range(0, len(files), batch_size):
            yield corpus_id, files[start : start + batch_size]


async def _delete_files(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    async for corpus_id, files in _iter_locked_batches(session, condition):
        await lifecycle.delete_files(session, corpus_id, files)
        # The export does not say which files were deleted together, so a folder restore must not assume it.
        for file in files:
            file.deletion_id = file.id


async def _disable_files(_: AppContext, session: AsyncSession, condition: Condition) -> None:
    async for corpus_id, files in _iter_locked_batches(session, condition):
        await lifecycle.set_files_enabled(session, corpus_id, files, enabled=False)


async def _purge_files(app: AppContext, session: AsyncSession, condition: Condition) -> None:
    async for corpus_id, files in _iter_locked_batches(session, condition):
        # Held files remain as deleted files.
        with suppress(UnderHold):
            await lifecycle.purge_files(app, session, corpus_id, [file.id for file in files])


class _FileLabelsRule(RestoreRule):
    """Copies names and metadata, because folder grants depend on the name and agents' filters on the metadata."""

    async def copy_columns(self, session: AsyncSession, exported: FromClause, key_matches: Condition) -> None:
        has_changed = or_(File.name != exported.c.name, File.attributes != exported.c.attributes)
        # Preserve the restored labels in case of a hold. Without one, the retention sweep deletes them.
        statement = select(File.id.label("file_id"), File.base_id, File.name, File.attributes)
        rows = await session.execute(statement.join(exported, key_matches).where(has_changed))
        file_ids_by_base = defaultdict(list)
        for row in rows.mappings():
            session.add(PreviousFileLabels(**row))
            file_ids_by_base[row["base_id"]].append(row["file_id"])
        # Files may have swapped names, so first give each a temporary one. No valid name starts with a slash.
        await session.execute(update(File).where(key_matches, has_changed).values(name="/" + File.id))
        await super().copy_columns(session, exported, key_matches)
        # An index snapshot that outlived the restore has the old names.
        for base_id, file_ids in file_ids_by_base.items():
            await record_change(session, base_id, file_ids)


class _DisabledSegmentsRule(RestoreRule):
    """Disables the segments that were disabled after the backup. It never enables a segment."""

    async def _find_newly_disabled_digests(
        self, session: AsyncSession, exported: FromClause, key_matches: Condition
    ) -> dict[File, set[bytes]]:
        rows = await session.execute(select(File, exported.c.disabled_segments).join(exported, key_matches))
        return {
            file: set(map(bytes.fromhex, {*exported_digests} - {*file.disabled_segments}))
            for file, exported_digests in rows
        }

    async def build_revoked_condition(
        self, session: AsyncSession, exported: FromClause, key_matches: Condition
    ) -> Condition:
        """Match the files that were chunked differently after the backup, so that a digest matches no segment."""
        rechunked_file_ids = []
        digests_by_file = await self._find_newly_disabled_digests(session, exported, key_matches)
        for file, digests in digests_by_file.items():
            statement = select(Segment.digest).filter_by(corpus_id=file.base_id, source_id=file.id)
            if digests - set(await session.scalars(statement)):
                rechunked_file_ids.append(file.id)
        return and_(File.id.in_(rechunked_file_ids), File.enabled, _IS_NOT_DELETED)

    async def copy_columns(self, session: AsyncSession, exported: FromClause, key_matches: Condition) -> None:
        digests_by_file = await self._find_newly_disabled_digests(session, exported, key_matches)
        for file, digests in digests_by_file.items():
            file.disabled_segments = [*file.disabled_segments, *sorted(digest.hex() for digest in digests)]
            await hide_segments(
                session, file.base_id, (Segment.source_id == file.id) & Segment.digest.in_(digests)
            )


class _RestorableSummariesRule(RestoreRule):
    """Lets the owner undelete a summary that was deleted after the backup, for the rest of its restore period."""

    async def copy_columns(self, session: AsyncSession, exported: FromClause, key_matches: Condition) -> None:
        # An active row has no `deletion_id`, without which a summary that is deleted in the backup would be purged.
        await super().copy_columns(session, exported, key_matches & exported.c.deleted_at.is_not(None))


FILE_RESTORE_RULES = {
    "undeleted files": RestoreRule(File, and_(_IS_IN_KNOWLEDGE_BASE, _IS_NOT_DELETED), _delete_files),
    "enabled files": RestoreRule(File, and_(_IS_IN_KNOWLEDGE_BASE, File.enabled), _disable_files),
    "files": RestoreRule(File, _IS_IN_KNOWLEDGE_BASE, _purge_files),
    "paths of files": _FileLabelsRule(
        File, _IS_IN_KNOWLEDGE_BASE, keep_rows, copied_columns=["name", "attributes"]
    ),
    "contents of files": RestoreRule(
        File,
        and_(_IS_IN_KNOWLEDGE_BASE, File.enabled, _IS_NOT_DELETED),
        _disable_files,
        fingerprint=_CONTENT_FINGERPRINT,
        notice=_OUTDATED_FILES_NOTICE,
    ),
    "disabled segments": _DisabledSegmentsRule(
        File,
        func.jsonb_array_length(File.disabled_segments) > 0,
        _disable_files,
        copied_columns=["disabled_segments"],
        notice=_OUTDATED_FILES_NOTICE,
    ),
    # The `summaries.expire` job purges a deleted summary unless it is held, or the next rule makes it restorable.
    "summaries": RestoreRule(File, _IS_ACTIVE_SUMMARY, _delete_files, fingerprint=_CONTENT_FINGERPRINT),
    "restorable summaries": _RestorableSummariesRule(
        File,
        or_(_IS_ACTIVE_SUMMARY, File.deletion_id == RESTORABLE_DELETION_ID),
        create_update_action(File, deletion_id=File.id),
        copied_columns=["deleted_at", "deletion_id"],
        fingerprint=_CONTENT_FINGERPRINT,
    ),
}
