"""Callers, their roles and rights, and the access rules of operations."""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from citewell_contracts.problems import Forbidden
from citewell_contracts.wire import Id, Input, Wire

PLATFORM_DOMAIN = "platform"
SYSTEM_DOMAIN = "system"


class Role(StrEnum):
    VIEWER = "VIEWER"
    EDITOR = "EDITOR"
    ADMIN = "ADMIN"

    def includes_role(self, other: "Role") -> bool:
        return _ROLE_RANK[self] >= _ROLE_RANK[other]


_ROLE_RANK = {role: rank for rank, role in enumerate(Role)}


class Right(StrEnum):
    """A tenant-wide permission that is independent of roles."""

    INSTALLATION_MANAGE = "INSTALLATION_MANAGE"
    IDENTITY_MANAGE = "IDENTITY_MANAGE"
    KNOWLEDGE_READ = "KNOWLEDGE_READ"
    MODEL_MANAGE = "MODEL_MANAGE"
    CONNECTOR_MANAGE = "CONNECTOR_MANAGE"
    AUDIT_READ = "AUDIT_READ"
    USER_MAPPING = "USER_MAPPING"
    ERASURE = "ERASURE"
    LEGAL_HOLD = "LEGAL_HOLD"


class Scope(StrEnum):
    SHARED = "SHARED"
    WORKSPACE = "WORKSPACE"
    PROJECT = "PROJECT"


class CredentialKind(StrEnum):
    API_KEY = "API_KEY"
    SIGN_IN = "SIGN_IN"
    EMBED_TOKEN = "EMBED_TOKEN"
    SYSTEM = "SYSTEM"


class Principal(Wire):
    model_config = ConfigDict(frozen=True)

    tenant: Id
    domain: Id
    subject: Id

    @classmethod
    def from_key(cls, key: str) -> Self:
        tenant, domain, subject = key.split(":", 2)
        return cls(tenant=tenant, domain=domain, subject=subject)

    @property
    def key(self) -> str:
        """The principal as one string, for owner columns. Only `subject` may contain a colon."""
        return f"{self.tenant}:{self.domain}:{self.subject}"


class Placement(Input):
    """The requested scope of a resource. Control validates the ids, and fills in a project's `workspaceId`."""

    workspace_id: Id | None = None
    project_id: Id | None = None
    scope: Scope | None = Field(default=None, description="Derived from the ids if omitted.")

    @model_validator(mode="after")
    def _validate_scope(self) -> Self:
        if self.scope not in (None, _derive_scope(self.workspace_id, self.project_id)):
            raise ValueError("SHARED takes no ids, WORKSPACE a workspaceId, and PROJECT a projectId")
        return self

    def to_ownership(self, tenant_id: str) -> "Ownership":
        return Ownership.from_ids(tenant_id, self.workspace_id, self.project_id)


class Ownership(Wire):
    model_config = ConfigDict(frozen=True)

    tenant_id: Id
    scope: Scope
    workspace_id: Id | None = None
    project_id: Id | None = None

    @classmethod
    def from_ids(cls, tenant_id: str, workspace_id: str | None = None, project_id: str | None = None) -> Self:
        scope = _derive_scope(workspace_id, project_id)
        return cls(tenant_id=tenant_id, scope=scope, workspace_id=workspace_id, project_id=project_id)

    def encloses_scope(self, other: "Ownership") -> bool:
        """Return whether this scope is `other` or one of its ancestors, so that viewers of `other` can view it."""
        return (
            self.tenant_id == other.tenant_id
            and self.workspace_id in (None, other.workspace_id)
            and self.project_id in (None, other.project_id)
        )

    @model_validator(mode="after")
    def _validate_ids(self) -> Self:
        orphan_project = self.project_id is not None and self.workspace_id is None
        if orphan_project or self.scope is not _derive_scope(self.workspace_id, self.project_id):
            raise ValueError("the scope and its ids do not match")
        return self


def _derive_scope(workspace_id: str | None, project_id: str | None) -> Scope:
    return Scope.PROJECT if project_id else Scope.WORKSPACE if workspace_id else Scope.SHARED


class RoleBinding(Wire):
    """A role on the tenant (no ids), a workspace, or a project (both ids)."""

    role: Role
    workspace_id: str | None = None
    project_id: str | None = None


@dataclass(frozen=True, slots=True)
class AccessScope:
    """The scopes in which a caller has a given role. With only `tenant_id` set, it matches nothing."""

    tenant_id: str
    whole_tenant: bool = False
    shared: bool = False
    workspaces_with_projects: frozenset[str] = frozenset()
    workspaces: frozenset[str] = frozenset()
    projects: frozenset[str] = frozenset()

    def contains_ownership(self, ownership: Ownership) -> bool:
        if ownership.tenant_id != self.tenant_id:
            return False
        if self.whole_tenant or ownership.workspace_id in self.workspaces_with_projects:
            return True
        if ownership.scope is Scope.PROJECT:
            return ownership.project_id in self.projects
        return self.shared if ownership.scope is Scope.SHARED else ownership.workspace_id in self.workspaces


def normalize_email(address: str) -> str:
    # Lowercasing other characters could make distinct addresses equal, such as "K" and the Kelvin sign.
    return address.lower() if address.isascii() else address


class Credential(Wire):
    """A reference to a credential, with which Control reloads the caller's rights. It contains no secret."""

    kind: CredentialKind
    id: str
    expires_at: float | None = None


class Caller(Wire):
    """The identity and permissions that Control loaded for a request, signed into each internal call."""

    principal: Principal
    credential: Credential
    groups: list[str] = Field(default_factory=list, description="Groups in the principal's own domain.")
    verified_email: str | None = Field(
        default=None, description="The address from SCIM, or one that the OpenID provider has verified."
    )
    directory_id: str | None = Field(
        default=None, description="SCIM's `externalId`, or the OpenID claim that stands for it."
    )
    roles: list[RoleBinding] = Field(default_factory=list)
    rights: list[Right] = Field(default_factory=list)
    ceiling: list[RoleBinding] | None = Field(default=None, description="The roles that a key is limited to.")
    app_tokens_per_day: int | None = Field(
        default=None, description="The budget of an embed user's application."
    )
    began_at: float = Field(
        default_factory=time.time, description="The start time of the request, which erasure fences check."
    )

    @classmethod
    def create_system_caller(cls, tenant_id: str) -> Self:
        """Create the caller of a service's background jobs in the tenant `tenant_id`."""
        return cls(
            principal=Principal(tenant=tenant_id, domain=SYSTEM_DOMAIN, subject=SYSTEM_DOMAIN),
            credential=Credential(kind=CredentialKind.SYSTEM, id=SYSTEM_DOMAIN),
            roles=[RoleBinding(role=Role.ADMIN)],
        )

    @property
    def tenant_id(self) -> str:
        return self.principal.tenant

    def get_access_scope(self, role: Role) -> AccessScope:
        """Return the scopes in which the caller has `role`.

        A role applies to its scope and all descendants, and gives VIEWER on the resources of ancestor scopes.
        """
        bindings = [binding for binding in self.roles if binding.role.includes_role(role)]
        workspace_ids = {binding.workspace_id for binding in bindings if binding.workspace_id}
        return AccessScope(
            tenant_id=self.tenant_id,
            whole_tenant=any(binding.workspace_id is None for binding in bindings),
            shared=role is Role.VIEWER and bool(bindings),
            workspaces_with_projects=frozenset(
                binding.workspace_id
                for binding in bindings
                if binding.workspace_id and not binding.project_id
            ),
            workspaces=frozenset(workspace_ids if role is Role.VIEWER else ()),
            projects=frozenset(binding.project_id for binding in bindings if binding.project_id),
        )

    @property
    def key_scope(self) -> AccessScope:
        """The scopes in which access that needs no role is valid: those within the API key's role limits."""
        if self.ceiling is None:
            return AccessScope(self.tenant_id, whole_tenant=True)
        admin_bindings = [limit.model_copy(update={"role": Role.ADMIN}) for limit in self.ceiling]
        return self.model_copy(update={"roles": admin_bindings}).get_access_scope(Role.ADMIN)

    def get_highest_role(self, ownership: Ownership) -> Role:
        """Return the caller's highest role in `ownership`. The caller must have at least VIEWER there."""
        return next(
            role for role in reversed(Role) if self.get_access_scope(role).contains_ownership(ownership)
        )

    def require_role(self, role: Role, ownership: Ownership) -> None:
        if not self.get_access_scope(role).contains_ownership(ownership):
            raise Forbidden(
                f"This request requires the {role.lower()} role on that scope. Ask an administrator for it."
            )

    def require_tenant_admin(self) -> None:
        self.require_role(Role.ADMIN, Ownership.from_ids(self.tenant_id))


@dataclass(frozen=True, slots=True)
class AccessRule:
    """An operation's access rule. If `role` is set, the owning service also filters resources by scope."""

    platform: bool = True
    embed: bool = False
    anonymous: bool = False
    role: Role | None = None
    right: Right | None = None

    def check_caller(self, caller: Caller) -> None:
        if self.anonymous or caller.credential.kind is CredentialKind.SYSTEM:
            return
        if caller.principal.domain != PLATFORM_DOMAIN:
            if not self.embed:
                raise Forbidden("This route does not accept an embed token. Use a platform API key.")
            return
        if not self.platform:
            raise Forbidden("This route requires an embedding application's token.")
        if self.role and not any(binding.role.includes_role(self.role) for binding in caller.roles):
            raise Forbidden(
                f"This request requires the {self.role.lower()} role. Ask an administrator for it."
            )
        if self.right and self.right not in caller.rights:
            raise Forbidden(f"This request requires the {self.right} right. Ask an administrator for it.")


ANONYMOUS = AccessRule(anonymous=True)
ANY_CALLER = AccessRule(embed=True)
PLATFORM_USER = AccessRule()
EMBED_USER = AccessRule(platform=False, embed=True)
VIEWER = AccessRule(role=Role.VIEWER)
EDITOR = AccessRule(role=Role.EDITOR)
ADMIN = AccessRule(role=Role.ADMIN)
