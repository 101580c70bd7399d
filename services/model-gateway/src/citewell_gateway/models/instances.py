"""The table of model instances."""

from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from citewell_common.db.tables import CreatedAt, OwnedMixin, PrimaryId
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.models.table import RevisionMixin, Table


class ModelInstance(OwnedMixin, RevisionMixin, Table):
    __tablename__ = "model_instance"
    __table_args__ = (Index(None, "tenant_id", "id"),)

    id: Mapped[PrimaryId]
    name: Mapped[str]
    type: Mapped[str]
    model: Mapped[str]
    account_id: Mapped[str] = mapped_column(ForeignKey(ProviderAccount.id), index=True)
    # Not a foreign key: the template's values are copied at creation, and the template may be deleted.
    template_id: Mapped[str | None]
    settings: Mapped[dict[str, Any]]
    vector_size: Mapped[int | None]
    # The first vector that the provider returned for `FINGERPRINT_TEXT`.
    fingerprint: Mapped[bytes | None]
    enabled: Mapped[bool]
    probe: Mapped[dict[str, Any]]
    created_at: Mapped[CreatedAt]

    account: Mapped[ProviderAccount] = relationship(lazy="joined", innerjoin=True)
