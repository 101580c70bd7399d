"""The table of provider accounts."""

from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_gateway.models.table import RevisionMixin, Table


class ProviderAccount(RevisionMixin, Table):
    __tablename__ = "provider_account"

    id: Mapped[PrimaryId]
    tenant_id: Mapped[str] = mapped_column(index=True)
    name: Mapped[str]
    provider: Mapped[str]
    base_url: Mapped[str]
    api_version: Mapped[str | None]
    # The API key, encrypted with `AppContext.cipher`.
    sealed_key: Mapped[str | None]
    enabled: Mapped[bool]
    created_at: Mapped[CreatedAt]
