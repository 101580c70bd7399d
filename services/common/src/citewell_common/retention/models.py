"""Each service's replicas of holds, and its erasure fences and counts."""

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CommonTable, CreatedAt, PrimaryId


class Hold(CommonTable):
    """A replica of a legal hold or, if `min_seconds` or `max_seconds` is set, of a retention policy."""

    __tablename__ = "hold"

    id: Mapped[PrimaryId]
    # A hold on a person has one row for each of their identities.
    target: Mapped[str] = mapped_column(primary_key=True, index=True)
    min_seconds: Mapped[int | None] = mapped_column(BigInteger)
    max_seconds: Mapped[int | None] = mapped_column(BigInteger)
    created_at: Mapped[CreatedAt]


class ReleasedHold(CommonTable):
    """A tombstone that stops a delayed replication request from restoring a released hold."""

    __tablename__ = "released_hold"

    id: Mapped[PrimaryId]


class ErasedCount(CommonTable):
    """A count that is committed with its deletes, so that a receipt is exact even if a response is lost."""

    __tablename__ = "erased_count"

    erasure_id: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[str] = mapped_column(primary_key=True)
    removed: Mapped[int] = mapped_column(BigInteger)


class ExpiryRecord(CommonTable):
    """The rows of one kind that a policy destroyed. It commits with their deletion, and Control audits it."""

    __tablename__ = "expiry_record"

    id: Mapped[PrimaryId]
    policy_id: Mapped[str]
    data: Mapped[str]
    row_count: Mapped[int] = mapped_column(BigInteger)
    row_ids: Mapped[list[str]]


class ErasureFence(CommonTable):
    __tablename__ = "erasure_fence"

    target: Mapped[str] = mapped_column(primary_key=True)
    # In seconds since the epoch. Requests and jobs for this person that began earlier may not write.
    erased_at: Mapped[float]
    # From this database's clock. The erasure does not delete rows that are created later.
    fenced_at: Mapped[CreatedAt]
