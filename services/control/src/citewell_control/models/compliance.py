"""Legal holds, retention policies, erasures and user mappings."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.retention.policy import RetentionScope
from citewell_contracts.access import PLATFORM_DOMAIN, Principal
from citewell_contracts.custody import TargetKind
from citewell_contracts.retention import HoldReplica, TargetReference
from citewell_control.models.tenants import TenantResource

_IS_ACTIVE = text("deleted_at IS NULL")


class HoldOrder(TenantResource):
    """A requested legal hold or retention policy. Each service enforces its own replica of it."""

    __tablename__ = "hold_order"

    kind: Mapped[str]
    person: Mapped[dict[str, Any] | None]
    conversation_id: Mapped[str | None]
    kb_code: Mapped[str | None]
    targets: Mapped[list[str]]
    reason: Mapped[str]
    # Both are NULL for a legal hold.
    min_seconds: Mapped[int | None] = mapped_column(BigInteger)
    max_seconds: Mapped[int | None] = mapped_column(BigInteger)
    accept_erased: Mapped[bool]
    state: Mapped[str]

    @property
    def target_reference(self) -> TargetReference | None:
        """The targeted conversation or knowledge base, or None if the target is a person."""
        reference = self.conversation_id or self.kb_code
        return TargetReference(kind=TargetKind(self.kind), reference=reference) if reference else None

    def to_replica(self, *, confirm_target: bool = False) -> HoldReplica:
        return HoldReplica(
            id=self.id,
            targets=self.targets,
            min_seconds=self.min_seconds,
            max_seconds=self.max_seconds,
            confirm=self.target_reference if confirm_target else None,
        )


class ErasureOrder(TenantResource):
    """A requested erasure of one person, with its progress."""

    __tablename__ = "erasure_order"

    # The principal keys of the identities that were linked to the person when the erasure was requested.
    keys: Mapped[list[str]]
    state: Mapped[str]
    fenced: Mapped[bool] = mapped_column(default=False)
    # True once deletion has started. A hold that is requested afterwards is too late.
    destructive: Mapped[bool] = mapped_column(default=False)
    waiting_for: Mapped[list[str]]
    # The latest `ErasureCounts`, by service name and eraser name.
    counts_by_service: Mapped[dict[str, Any]] = mapped_column("tallies", default=dict)
    completed_at: Mapped[datetime | None]

    @property
    def principals(self) -> list[Principal]:
        return [Principal.from_key(key) for key in self.keys]


class UserMapping(TenantResource):
    """A link between a platform user and a user of an embedding application."""

    __tablename__ = "user_mapping"
    __table_args__ = (
        Index(None, "user_id", "domain", unique=True, postgresql_where=_IS_ACTIVE),
        Index(None, "tenant_id", "domain", "subject", unique=True, postgresql_where=_IS_ACTIVE),
    )

    user_id: Mapped[str]
    domain: Mapped[str]
    subject: Mapped[str]
    # Set on a deleted row that a hold retains.
    deleted_at: Mapped[datetime | None]


MAPPING_RETENTION = RetentionScope(
    UserMapping.created_at, principal_key=UserMapping.tenant_id + f":{PLATFORM_DOMAIN}:" + UserMapping.user_id
)
