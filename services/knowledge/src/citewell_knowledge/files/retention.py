"""Declares how files and revisions expire, and deletes previous labels once no hold applies to them."""

from sqlalchemy import and_

from citewell_common.retention.expiry import ExpiringData
from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import RetentionScope
from citewell_knowledge.files.repository import IS_LATEST_REVISION
from citewell_knowledge.models.files import File, PreviousFileLabels, Revision

REVISION_RETENTION = RetentionScope(Revision.retained_since, base_id=File.base_id)
IS_OLD_REVISION = and_(
    Revision.file_id == File.id,
    Revision.id != File.latest_revision_id,
    Revision.id.is_distinct_from(File.live_revision_id),
)
_PREVIOUS_LABELS = RetentionScope(PreviousFileLabels.replaced_at, base_id=PreviousFileLabels.base_id)

hooks = RetentionHooks()
hooks.register_sweeper("earlier labels of files", PreviousFileLabels)(_PREVIOUS_LABELS.delete_unheld_rows)

# The `files.expire` job purges these.
EXPIRING_FILES = hooks.register_expiry(
    ExpiringData("files", REVISION_RETENTION, [IS_LATEST_REVISION], File.id, File.name)
)
EXPIRING_REVISIONS = hooks.register_expiry(
    ExpiringData("earlier revisions", REVISION_RETENTION, [IS_OLD_REVISION], Revision.id, File.name)
)
