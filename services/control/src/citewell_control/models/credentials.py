"""Embedding applications, API keys, sign-ins and sync keys."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, OwnedMixin, PrimaryId
from citewell_control.models.table import Table
from citewell_control.models.tenants import TenantResource
from citewell_control.models.users import User


class EmbedApp(TenantResource):
    """An application that authenticates its own users. Its id is their identity domain."""

    __tablename__ = "embed_app"
    display_name = "embedding application"
    __table_args__ = (Index(None, "allowed_origins", postgresql_using="gin"),)

    name: Mapped[str]
    encrypted_secret: Mapped[str]
    # Incremented with each new secret, which stops the running requests of tokens signed with the old one.
    generation: Mapped[int] = mapped_column(default=1)
    allowed_origins: Mapped[list[str]] = mapped_column(default=list)
    requests_per_minute: Mapped[int | None]
    tokens_per_day: Mapped[int | None] = mapped_column(BigInteger)
    disabled: Mapped[bool] = mapped_column(default=False)


class StoredCredential(TenantResource):
    """An API key, a sign-in, or a link that can be exchanged for a sign-in."""

    __tablename__ = "credential"
    display_name = "API key"

    kind: Mapped[str]
    user_id: Mapped[str] = mapped_column(ForeignKey(User.id), index=True)
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(default="")
    # The last characters of the secret, which identify the key in lists.
    hint: Mapped[str] = mapped_column(default="")
    # Limits that are intersected with the user's roles and rights on each request. NULL means no limit.
    roles: Mapped[list[dict[str, Any]] | None] = mapped_column(JSONB(none_as_null=True))
    rights: Mapped[list[str] | None] = mapped_column(JSONB(none_as_null=True))
    requests_per_minute: Mapped[int | None]
    # If set, the key acts as the user of this application whose id is in the header `user_header`.
    embed_app_id: Mapped[str | None] = mapped_column(ForeignKey(EmbedApp.id, ondelete="CASCADE"))
    user_header: Mapped[str | None]
    # The id of the parent credential, which created this one and whose holder has seen its secret.
    made_with: Mapped[str | None] = mapped_column(index=True)
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]


class SyncKey(OwnedMixin, Table):
    """A signing key that may only sync the references of one source system into one business index."""

    __tablename__ = "sync_key"

    id: Mapped[PrimaryId]
    index_id: Mapped[str] = mapped_column(index=True)
    source_system: Mapped[str]
    encrypted_secret: Mapped[str]
    created_at: Mapped[CreatedAt]
