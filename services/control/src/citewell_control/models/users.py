"""Users, groups, memberships and role assignments."""

from datetime import datetime
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, UniqueConstraint, func, or_
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from citewell_control.models.table import Table
from citewell_control.models.tenants import TenantResource


class User(TenantResource):
    """An account of the platform domain. Its id is the principal's subject."""

    __tablename__ = "user_account"
    display_name = "user"
    __table_args__ = (
        UniqueConstraint("tenant_id", "username"),
        UniqueConstraint("issuer", "issuer_subject"),
        UniqueConstraint("tenant_id", "external_id"),
    )

    username: Mapped[str]
    name: Mapped[str]
    password_hash: Mapped[str | None]
    rights: Mapped[list[str]] = mapped_column(default=list)
    disabled: Mapped[bool] = mapped_column(default=False)
    # Both are set for a user who signs in through an OpenID provider.
    issuer: Mapped[str | None]
    issuer_subject: Mapped[str | None]
    # SCIM's `externalId`, and the value of the OpenID claim that joins a sign-in with it.
    external_id: Mapped[str | None]
    # Set while SCIM provisions the user.
    scim_document: Mapped[dict[str, Any] | None] = mapped_column(JSONB(none_as_null=True))
    # From SCIM, or else verified by the provider at the last sign-in. It maps the user to a source's identities.
    verified_email: Mapped[str | None]

    @property
    def has_password(self) -> bool:
        return self.password_hash is not None

    def get_scim_email(self) -> str | None:
        """Return the work address that SCIM provisioned, preferring the primary one."""
        emails = (self.scim_document or {}).get("emails") or []
        # People often enter their other addresses themselves, so those prove nothing.
        work_emails = [email for email in emails if email.get("type") in ("work", None)]
        return next(
            (email.get("value") for email in sorted(work_emails, key=lambda e: not e.get("primary"))), None
        )


class Group(TenantResource):
    __tablename__ = "user_group"
    display_name = "group"
    __table_args__ = (UniqueConstraint("tenant_id", "name"),)

    name: Mapped[str]
    # The value of the OpenID provider's group claim that makes a user a member.
    provider_group: Mapped[str | None]
    # Set if SCIM provisions the group.
    scim_document: Mapped[dict[str, Any] | None] = mapped_column(JSONB(none_as_null=True))


class Membership(Table):
    __tablename__ = "membership"

    user_id: Mapped[str] = mapped_column(ForeignKey("user_account.id"), primary_key=True)
    group_id: Mapped[str] = mapped_column(
        ForeignKey("user_group.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    # Each OpenID sign-in replaces the memberships with this flag, and keeps those added by an administrator.
    from_provider: Mapped[bool] = mapped_column(default=False)
    # Set if `from_provider` is true, and extended by each sign-in whose claim confirms the membership.
    expires_at: Mapped[datetime | None]


IS_CURRENT_MEMBERSHIP = or_(Membership.expires_at.is_(None), Membership.expires_at > func.now())


class RoleAssignment(TenantResource):
    __tablename__ = "role_assignment"
    display_name = "role"
    __table_args__ = (
        UniqueConstraint(
            "user_id", "group_id", "workspace_id", "project_id", postgresql_nulls_not_distinct=True
        ),
        CheckConstraint("num_nonnulls(user_id, group_id) = 1", name="role_assignment_one_holder"),
    )

    user_id: Mapped[str | None] = mapped_column(ForeignKey("user_account.id"))
    group_id: Mapped[str | None] = mapped_column(ForeignKey("user_group.id", ondelete="CASCADE"), index=True)
    role: Mapped[str]
    workspace_id: Mapped[str | None] = mapped_column(ForeignKey("workspace.id", ondelete="CASCADE"))
    project_id: Mapped[str | None] = mapped_column(ForeignKey("project.id", ondelete="CASCADE"))
