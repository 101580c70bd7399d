"""Converts files and revisions to API responses."""

from datetime import timedelta
from typing import Any

from citewell_contracts.knowledge.files import Failure, FileSource, FileStatus, FileView, FileWarning
from citewell_contracts.knowledge.revisions import RevisionKind, RevisionView
from citewell_knowledge.files.artifacts import is_outdated
from citewell_knowledge.models.files import File, Revision

_HIDDEN_WARNING_DETAIL = (
    "A part of the file was not read. Its readers find the details in the file's revisions."
)


def to_failure_response(revision: Revision) -> Failure | None:
    return (
        Failure(code=revision.error_code, detail=revision.error_detail or "") if revision.error_code else None
    )


def _build_warnings(file: File, revision: Revision) -> list[FileWarning]:
    warnings = [FileWarning.model_validate(warning) for warning in revision.reading.get("warnings", ())]
    if file.has_source_permissions:
        # A locator or a detail can name a sheet or an attachment, which the source may hide from an editor.
        warnings = [FileWarning(code=warning.code, detail=_HIDDEN_WARNING_DETAIL) for warning in warnings]
    if error := file.upload_error:
        detail = f"The last upload was refused, so the file is unchanged. {error['detail']} ({error['code']})"
        warnings.insert(0, FileWarning(code="UPLOAD_REFUSED", detail=detail))
    return warnings


def _select_listed_metadata(file: File) -> dict[str, Any]:
    """Omit the metadata that comes from the content if the source may forbid an editor to read that content."""
    hidden_keys = file.extracted_attributes if file.has_source_permissions else {}
    return {key: value for key, value in file.attributes.items() if key not in hidden_keys}


def to_file_response(
    file: File, latest_revision: Revision, restore_period: timedelta | None = None
) -> FileView:
    """Convert `file` to its response. For a deleted file, `restore_period` determines `purge_at`."""
    return FileView(
        id=file.id,
        name=file.name,
        status=FileStatus(latest_revision.status),
        error=to_failure_response(latest_revision),
        progress=latest_revision.progress,
        revision=latest_revision.id,
        live_revision=file.live_revision_id,
        state_revision=file.state_revision,
        size=latest_revision.size,
        sha256=latest_revision.sha256,
        media_type=latest_revision.media_type,
        encoding=latest_revision.options.get("encoding"),
        segments=latest_revision.segments,
        metadata=_select_listed_metadata(file),
        enabled=file.enabled,
        created_at=file.created_at,
        updated_at=latest_revision.created_at,
        deleted_at=file.deleted_at,
        purge_at=file.deleted_at + restore_period if file.deleted_at and restore_period is not None else None,
        edited=latest_revision.edited,
        synced=file.synced,
        warnings=_build_warnings(file, latest_revision),
        outdated=is_outdated(latest_revision),
        source=FileSource.model_validate(file.source) if file.source else None,
    )


def to_revision_response(file: File, revision: Revision) -> RevisionView:
    return RevisionView(
        id=revision.id,
        number=revision.number,
        kind=RevisionKind(revision.kind),
        status=FileStatus(revision.status),
        error=to_failure_response(revision),
        live=revision.id == file.live_revision_id,
        edited=revision.edited,
        size=revision.size,
        sha256=revision.sha256,
        segments=revision.segments,
        reading=revision.reading,
        created_at=revision.created_at,
    )
