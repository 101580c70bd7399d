"""Deletes the grants of an erased person."""

from typing import Any

from sqlalchemy import ColumnElement, case, select
from sqlalchemy.orm import InstrumentedAttribute

from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import RetentionScope
from citewell_knowledge.models.grants import Grant
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

hooks = RetentionHooks()


def build_principal_key(
    base_id: InstrumentedAttribute[str], holder: InstrumentedAttribute[Any]
) -> ColumnElement[Any]:
    """Convert the `holder` "subject:<domain>:<subject>" to "<tenant>:<domain>:<subject>", and any other to NULL."""
    tenant_id = (
        select(KnowledgeBase.tenant_id)
        .where(KnowledgeBase.id == base_id)
        .correlate(base_id.class_)
        .scalar_subquery()
    )
    return case((holder.startswith("subject:"), tenant_id + holder.regexp_replace("^subject", "")))


_PRINCIPAL_KEY = build_principal_key(Grant.base_id, Grant.holder)

# No sweeper: a maximum retention period for a person's data must not revoke their access.
hooks.register_eraser("file grants", Grant)(
    RetentionScope(Grant.created_at, principal_key=_PRINCIPAL_KEY).erase_rows
)
