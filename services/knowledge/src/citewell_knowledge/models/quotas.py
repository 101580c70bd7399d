"""The table of storage quotas. A tenant without a row has no quota."""

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from citewell_knowledge.models.table import Table


class StorageQuota(Table):
    __tablename__ = "storage_quota"

    tenant_id: Mapped[str] = mapped_column(primary_key=True)
    max_bytes: Mapped[int] = mapped_column(BigInteger)
    # An upper bound of the usage, which uploads increase and deletions leave unchanged. Null if it is unknown.
    used_bytes_bound: Mapped[int | None] = mapped_column(BigInteger)
