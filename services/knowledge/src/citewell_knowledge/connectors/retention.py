"""Deletes the source identities that are linked to an erased person."""

from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import RetentionScope
from citewell_knowledge.grants.retention import build_principal_key
from citewell_knowledge.models.connectors import SourceIdentity

hooks = RetentionHooks()

_PRINCIPAL_KEY = build_principal_key(SourceIdentity.base_id, SourceIdentity.holder)

# No sweeper, as for grants: a maximum retention period must not revoke a person's access.
hooks.register_eraser("source identity links", SourceIdentity)(
    RetentionScope(SourceIdentity.created_at, principal_key=_PRINCIPAL_KEY).erase_rows
)
