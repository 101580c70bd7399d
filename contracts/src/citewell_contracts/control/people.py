"""Users, groups and roles."""

import unicodedata
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from citewell_contracts.access import ADMIN, PLATFORM_USER, AccessRule, Placement, Right, Role, RoleBinding
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict
from citewell_contracts.wire import ById, Id, Input, Name, Nothing, Page, PageRequest, Wire


def normalize_username(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


Username = Annotated[Name, AfterValidator(normalize_username)]
Password = Annotated[str, StringConstraints(min_length=12, max_length=1024)]


class LastHolder(Conflict):
    code = "LAST_HOLDER"


class NewUser(Input):
    username: Username
    name: Name | None = Field(default=None, description="Defaults to the username.")
    password: Password | None = Field(default=None, repr=False)
    rights: list[Right] = Field(default_factory=list)


class UserChanges(ById):
    name: Name | None = None
    password: Password | None = Field(
        default=None, repr=False, description="Setting it revokes the user's sign-ins."
    )
    rights: list[Right] | None = None
    disabled: bool | None = Field(
        default=None, description="True permanently revokes the user's keys and sign-ins."
    )


class UserView(Wire):
    id: str
    username: str
    name: str
    rights: list[Right]
    disabled: bool
    has_password: bool
    issuer: str | None = Field(description="The OpenID provider that authenticates the user.")
    created_at: datetime


class ListedUser(UserView):
    provisioned: bool = Field(description="SCIM manages the user.")
    may_change: bool = Field(description="The caller has all of the user's roles and rights.")


class FindByName(PageRequest):
    query: str = Field(default="", max_length=200, description="A substring of the name.")


class ListUsers(FindByName):
    group_id: Id | None = None


class ListGroups(FindByName):
    user_id: Id | None = None


class NewGroup(Input):
    name: Name
    provider_group: Name | None = Field(default=None, description="The OpenID group claim that maps to it.")


class GroupChanges(ById):
    name: Name | None = None
    provider_group: Name | None = Field(default=None, description="`null` removes the mapping.")


class GroupView(Wire):
    id: str
    name: str
    provider_group: str | None
    created_at: datetime


class ListedGroup(GroupView):
    provisioned: bool = Field(description="SCIM manages the group.")
    may_change: bool = Field(description="The caller has all of the group's roles.")


class Member(ById):
    user_id: Id


class NewRole(Placement):
    role: Role
    user_id: Id | None = None
    group_id: Id | None = None

    @model_validator(mode="after")
    def _validate_assignee(self) -> Self:
        if (self.user_id is None) == (self.group_id is None):
            raise ValueError("give either userId or groupId")
        return self


class RoleView(RoleBinding):
    id: str
    user_id: str | None
    group_id: str | None


class ListRoles(PageRequest):
    user_id: Id | None = None
    group_id: Id | None = None


class FindHolders(FindByName):
    kind: Literal["USER", "GROUP", "EMBED_APP"] = "USER"
    ids: list[Id] = Field(default_factory=list, max_length=1000)


class HolderView(Wire):
    id: str
    name: str
    username: str | None = None


IDENTITY_MANAGER = AccessRule(right=Right.IDENTITY_MANAGE)
# The rights whose functions act on a chosen person.
PERSON_RIGHTS = (Right.IDENTITY_MANAGE, Right.LEGAL_HOLD, Right.ERASURE, Right.USER_MAPPING)
_OWNING_SERVICE = ServiceName.CONTROL
_USERS_PATH, _GROUPS_PATH, _ROLES_PATH = "/api/users", "/api/groups", "/api/roles"
_MEMBER_PATH = _GROUPS_PATH + "/{id}/members/{userId}"

CREATE_USER = Operation(
    _OWNING_SERVICE,
    "POST",
    _USERS_PATH,
    NewUser,
    UserView,
    IDENTITY_MANAGER,
    "Create a user",
    "user.create",
    201,
)
LIST_USERS = Operation(
    _OWNING_SERVICE, "GET", _USERS_PATH, ListUsers, Page[ListedUser], IDENTITY_MANAGER, "List users"
)
GET_USER = Operation(
    _OWNING_SERVICE, "GET", _USERS_PATH + "/{id}", ById, UserView, IDENTITY_MANAGER, "Read a user"
)
CHANGE_USER = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _USERS_PATH + "/{id}",
    UserChanges,
    UserView,
    IDENTITY_MANAGER,
    "Change or disable a user",
    "user.change",
)
CREATE_GROUP = Operation(
    _OWNING_SERVICE,
    "POST",
    _GROUPS_PATH,
    NewGroup,
    GroupView,
    IDENTITY_MANAGER,
    "Create a group",
    "group.create",
    201,
)
LIST_GROUPS = Operation(
    _OWNING_SERVICE, "GET", _GROUPS_PATH, ListGroups, Page[ListedGroup], IDENTITY_MANAGER, "List groups"
)
CHANGE_GROUP = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _GROUPS_PATH + "/{id}",
    GroupChanges,
    GroupView,
    IDENTITY_MANAGER,
    "Change a group",
    "group.change",
)
DELETE_GROUP = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _GROUPS_PATH + "/{id}",
    ById,
    Nothing,
    IDENTITY_MANAGER,
    "Delete a group",
    "group.delete",
    204,
)
ADD_MEMBER = Operation(
    _OWNING_SERVICE, "PUT", _MEMBER_PATH, Member, Nothing, IDENTITY_MANAGER, "Add a member", "member.add", 204
)
REMOVE_MEMBER = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _MEMBER_PATH,
    Member,
    Nothing,
    IDENTITY_MANAGER,
    "Remove a member",
    "member.remove",
    204,
)
ASSIGN_ROLE = Operation(
    _OWNING_SERVICE,
    "POST",
    _ROLES_PATH,
    NewRole,
    RoleView,
    ADMIN,
    "Set a user's or group's role on a scope",
    "role.assign",
    201,
)
LIST_ROLES = Operation(
    _OWNING_SERVICE, "GET", _ROLES_PATH, ListRoles, Page[RoleView], ADMIN, "List the roles on your scopes"
)
REMOVE_ROLE = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _ROLES_PATH + "/{id}",
    ById,
    Nothing,
    ADMIN,
    "Remove a role assignment",
    "role.remove",
    204,
)
FIND_HOLDERS = Operation(
    _OWNING_SERVICE,
    "GET",
    "/api/directory",
    FindHolders,
    Page[HolderView],
    PLATFORM_USER,
    "Search users, groups and applications; requires the admin role or a right that names people",
)
