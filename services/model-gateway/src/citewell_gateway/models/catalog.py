"""The tables of catalog sources and model templates."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import PrimaryId
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.models.table import Table


class CatalogSource(Table):
    __tablename__ = "catalog_source"

    id: Mapped[PrimaryId]
    tenant_id: Mapped[str] = mapped_column(index=True)
    kind: Mapped[str]
    account_id: Mapped[str | None] = mapped_column(ForeignKey(ProviderAccount.id, ondelete="CASCADE"))
    url: Mapped[str | None]
    daily: Mapped[bool]
    state: Mapped[str]
    detail: Mapped[str | None]
    # The SHA-256 digest of the pages that were last published.
    snapshot: Mapped[str | None]
    published_at: Mapped[datetime | None]


class ModelTemplate(Table):
    __tablename__ = "model_template"

    id: Mapped[str] = mapped_column(primary_key=True)
    # `tenant_id` and `source_id` are None for a built-in template.
    tenant_id: Mapped[str | None] = mapped_column(index=True)
    source_id: Mapped[str | None] = mapped_column(
        ForeignKey(CatalogSource.id, ondelete="CASCADE"), index=True
    )
    provider: Mapped[str]
    model: Mapped[str]
    name: Mapped[str]
    type: Mapped[str]
    state: Mapped[str]
    defaults: Mapped[dict[str, Any]]
