"""Connectors, their runs, the items that they track and the permissions that they read."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Identity, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_contracts.knowledge.connectors import RunPhase, RunState
from citewell_knowledge.models.table import Table

# The source identity that includes everyone who has any other identity in the source.
EVERYONE = "*"
# The `SourceIdentity.holder` of an identity that includes no principal.
NOBODY = "nobody"


def _reference_connector() -> ForeignKey:
    return ForeignKey("connector.id", ondelete="CASCADE")


class StoredConnector(Table):
    __tablename__ = "connector"

    id: Mapped[PrimaryId]
    base_id: Mapped[str] = mapped_column(ForeignKey("base.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    type: Mapped[str]
    config: Mapped[dict[str, Any]]
    encrypted_credentials: Mapped[bytes | None]
    folder: Mapped[str]
    # Whether the caller who last set `config` had the INSTALLATION_MANAGE right.
    allows_private_addresses: Mapped[bool]
    reads_permissions: Mapped[bool]
    permissions_ttl_seconds: Mapped[int]
    interval_seconds: Mapped[int | None]
    # Null while a run is active, while the tenant is disabled, and without a schedule.
    next_run_at: Mapped[datetime | None] = mapped_column(index=True)
    last_run_id: Mapped[str | None]
    created_at: Mapped[CreatedAt]


class ConnectorRun(Table):
    """One synchronization. Its row is changed only while the connector's row is locked."""

    __tablename__ = "connector_run"

    id: Mapped[PrimaryId]
    connector_id: Mapped[str] = mapped_column(_reference_connector(), index=True)
    state: Mapped[str] = mapped_column(default=RunState.RUNNING)
    phase: Mapped[str] = mapped_column(default=RunPhase.LISTING)
    # The fields of `RunCounts`.
    counts: Mapped[dict[str, Any]] = mapped_column(default=dict)
    confirmed_deletions: Mapped[int]
    # The first listing error while the run is active, and afterwards the reason why it failed.
    error_code: Mapped[str | None]
    error_detail: Mapped[str | None]
    throttled_until: Mapped[datetime | None]
    created_at: Mapped[CreatedAt]
    finished_at: Mapped[datetime | None]

    def increment_counts(self, **increments: int) -> None:
        self.counts = self.counts | {name: self.counts.get(name, 0) + n for name, n in increments.items()}


class RunError(Table):
    __tablename__ = "connector_run_error"

    id: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("connector_run.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    code: Mapped[str]
    detail: Mapped[str]


class ListingCursor(Table):
    """A part of the source, such as a directory or a result page. The pending rows are a run's checkpoint."""

    __tablename__ = "connector_cursor"
    __table_args__ = (Index(None, "run_id", "digest", postgresql_where=text("is_pending")),)

    connector_id: Mapped[str] = mapped_column(_reference_connector(), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    # JSON as text, because a path can contain characters that JSONB rejects.
    value: Mapped[str]
    cached_listing: Mapped[str | None]
    # The latest run that found the cursor.
    run_id: Mapped[str]
    is_pending: Mapped[bool]


class TrackedItem(Table):
    """An item of the source as it was last listed, and the file that stores it."""

    __tablename__ = "connector_item"
    __table_args__ = (Index(None, "connector_id", "name", postgresql_where=text("is_pending")),)

    connector_id: Mapped[str] = mapped_column(_reference_connector(), primary_key=True)
    # The digest of `source_id`, which may be too long for an index entry.
    digest: Mapped[str] = mapped_column(primary_key=True)
    source_id: Mapped[str]
    name: Mapped[str]
    version: Mapped[str]
    url: Mapped[str | None]
    modified_at: Mapped[datetime | None]
    size: Mapped[int | None] = mapped_column(BigInteger)
    listed_run_id: Mapped[str]
    # Whether the file has yet to be compared with the listed values.
    is_pending: Mapped[bool]

    file_id: Mapped[str | None] = mapped_column(ForeignKey("file.id", ondelete="SET NULL"), unique=True)
    # The `version` that was last stored or rejected, and the `name` that the file last received.
    stored_version: Mapped[str | None]
    stored_name: Mapped[str | None]
    # Whether a run deleted the file. The row remains, so that an item that reappears has its history.
    is_deleted: Mapped[bool] = mapped_column(server_default="false")
    error_code: Mapped[str | None]
    error_detail: Mapped[str | None]

    # Identifies the item's `AccessEntry` rows. Null grants nobody.
    policy_id: Mapped[str | None] = mapped_column(index=True)
    # Set until the file has the listed version. Readers must pass this policy too, which the old content had.
    previous_policy_id: Mapped[str | None]
    listed_at: Mapped[CreatedAt]


class AccessEntry(Table):
    """An entry of an access control list. Items with equal permissions share one policy.

    A principal may read an item if, in each list of its policy, the first entry that applies allows it.
    """

    __tablename__ = "source_access_entry"
    __table_args__ = (
        Index(None, "connector_id", "source_id"),
        Index(None, "connector_id", postgresql_where=text("NOT is_allowed")),
    )

    policy_id: Mapped[str] = mapped_column(primary_key=True)
    list_index: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    list_count: Mapped[int]
    connector_id: Mapped[str] = mapped_column(_reference_connector())
    source_id: Mapped[str]
    is_allowed: Mapped[bool]


class SourceIdentity(Table):
    """A user or a group of the source."""

    __tablename__ = "source_identity"
    __table_args__ = (
        Index(None, "base_id", "holder"),
        Index(None, "base_id", "email_holder"),
        Index(None, "base_id", "directory_holder"),
    )

    connector_id: Mapped[str] = mapped_column(_reference_connector(), primary_key=True)
    source_id: Mapped[str] = mapped_column(primary_key=True)
    base_id: Mapped[str]
    kind: Mapped[str]
    name: Mapped[str | None]
    # An administrator's link: a value of `Grant.holder`, or `NOBODY`.
    holder: Mapped[str | None]
    # "email:<address>" and "directory:<id>". They apply only if `holder` is null.
    email_holder: Mapped[str | None]
    directory_holder: Mapped[str | None]
    created_at: Mapped[CreatedAt]


class SourceMembership(Table):
    """A direct or indirect member of a group of the source."""

    __tablename__ = "source_membership"
    __table_args__ = (Index(None, "connector_id", "member_id"),)

    connector_id: Mapped[str] = mapped_column(_reference_connector(), primary_key=True)
    group_id: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[str] = mapped_column(primary_key=True)
