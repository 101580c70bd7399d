"""Ingests an uploaded ZIP archive as a folder of files.

The archive itself is not stored: its download would bypass the grants and deletions of those files.
"""

import asyncio
from pathlib import Path

from sqlalchemy import exists

from citewell_common.context import CallerContext
from citewell_contracts.access import Role
from citewell_contracts.file_import.archives import ArchiveError, expand_archive, is_archive_name
from citewell_contracts.knowledge.files import BulkAction, FileView, FileWarning, is_mass_deletion
from citewell_contracts.knowledge.uploads import MAX_BATCH_FILES, UploadOptions
from citewell_contracts.problems import Problem
from citewell_knowledge.files.bulk import apply_bulk_action
from citewell_knowledge.files.repository import IS_LATEST_REVISION, list_file_ids, match_folder
from citewell_knowledge.ingestion.refusals import record_refusals, track_refusal
from citewell_knowledge.ingestion.service import Original, ingest_originals, inspect_original, to_client_error
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.files import NOT_DELETED, File, Revision
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.storage.temp_directories import TempDirectoryManager


async def ingest_archive(
    context: CallerContext, kb_code: str, name: str, path: Path, options: UploadOptions
) -> FileView:
    """Import the archive at `path` into the folder `name`, and return the last stored file.

    Entries that cannot be imported are recorded as refused uploads. Raise a `Problem` if no entry can be.
    """
    scope = KnowledgeBaseScope(context, kb_code, Role.EDITOR)
    async with context.db.begin_snapshot() as session:
        knowledge_base = await scope.get_knowledge_base(session)
    results: dict[str, FileView | Problem] = {}
    async with track_refusal(context, kb_code, name):
        with context.app.get_singleton(TempDirectoryManager).create_directory() as temp_directory:
            originals, problems = await asyncio.to_thread(_inspect_entries, name, path, temp_directory)
            await record_refusals(context, kb_code, problems)
            for start in range(0, len(originals), MAX_BATCH_FILES):
                results |= await ingest_originals(
                    context, kb_code, originals[start : start + MAX_BATCH_FILES], options, archive_name=name
                )
        await record_refusals(context, kb_code, results)
        files = [result for result in results.values() if isinstance(result, FileView)]
        if not files:
            detail = "The archive has no file that can be imported. The refused uploads give the causes."
            raise to_client_error(ParseError("NO_TEXT", detail))
    last_file = files[-1]
    warnings = await _delete_removed_files(scope, knowledge_base.id, name, [*results, *problems])
    return last_file.model_copy(update={"warnings": [*last_file.warnings, *warnings]})


async def _delete_removed_files(
    scope: KnowledgeBaseScope, base_id: str, archive_name: str, entry_names: list[str]
) -> list[FileWarning]:
    """Delete the files that an earlier upload of the archive stored and this one lacks, and report them."""
    is_from_archive = (
        (File.base_id == base_id)
        & NOT_DELETED
        & match_folder(f"{archive_name}/")
        & (File.archive_name == archive_name)
    )
    is_removed = is_from_archive & File.name.not_in(entry_names)
    # The entries of a nested archive that could not be read are unknown.
    for name in filter(is_archive_name, entry_names):
        is_removed &= ~match_folder(f"{name}/")
    async with scope.context.db.begin_snapshot() as session:
        if not (removed_count := len(await list_file_ids(session, is_removed))):
            return []
        file_count = len(await list_file_ids(session, is_from_archive))
        is_edited = exists().where(IS_LATEST_REVISION, Revision.edited)
        deleted_ids = list(await list_file_ids(session, is_removed & ~is_edited))
    if is_mass_deletion(len(deleted_ids), file_count):
        deleted_ids = []
    warnings = []
    if deleted_ids:
        await apply_bulk_action(scope, BulkAction(kb_code=scope.code, action="DELETE", file_ids=deleted_ids))
        detail = (
            f"Deleted {len(deleted_ids):,} file(s) that the archive no longer contains. They can be restored."
        )
        warnings.append(FileWarning(code="ARCHIVE_FILES_DELETED", detail=detail))
    if kept_count := removed_count - len(deleted_ids):
        detail = (
            f"Kept {kept_count:,} file(s) that the archive no longer contains, because they were edited or are "
            "too many to delete without confirmation. Delete them if they are obsolete."
        )
        warnings.append(FileWarning(code="ARCHIVE_FILES_KEPT", detail=detail))
    return warnings


def _inspect_entries(
    name: str, path: Path, output_directory: Path
) -> tuple[list[Original], dict[str, Problem]]:
    """Expand the archive and validate its files, with blocking I/O."""
    if path.stat().st_size > limits.FILE_MEGABYTES.maximum * limits.MB:
        raise to_client_error(limits.FILE_MEGABYTES.create_error())
    try:
        archive = expand_archive(path, name, output_directory)
    except ArchiveError as error:
        raise to_client_error(ParseError(*error.reason)) from None
    originals = []
    problems = {name: to_client_error(ParseError(*reason)) for name, reason in archive.skipped_files.items()}
    for file_name, file_path in archive.files.items():
        try:
            originals.append(inspect_original(file_name, file_path))
        except Problem as problem:
            problems[file_name] = problem
    return originals, problems
