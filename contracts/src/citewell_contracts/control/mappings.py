"""Links between a platform user and the identities that business systems know them by."""

from datetime import datetime

from pydantic import Field

from citewell_contracts.access import ANY_CALLER, AccessRule, Right
from citewell_contracts.control.holds import Confirmation
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict
from citewell_contracts.wire import ById, Code, Id, Input, Nothing, Page, PageRequest, Wire


class IdentityAlreadyMapped(Conflict):
    code = "IDENTITY_ALREADY_MAPPED"


class BusinessIdentity(Input):
    domain: Code = Field(description="The id of the embedding application that authenticates the subject.")
    subject: Id


class NewMapping(BusinessIdentity):
    user_id: Id
    confirmation: Confirmation = None


class MappingView(Wire):
    id: str
    user_id: str
    domain: str
    subject: str
    created_at: datetime


class ListMappings(PageRequest):
    user_id: Id | None = None
    domain: Id | None = None


class BusinessIdentities(Wire):
    items: list[BusinessIdentity] = Field(description="At most one for each domain.")


_OWNING_SERVICE = ServiceName.CONTROL
_MAPPINGS_PATH = "/api/user-mappings"
_MAPPING_MANAGER_ACCESS = AccessRule(right=Right.USER_MAPPING)

CREATE_MAPPING = Operation(
    _OWNING_SERVICE,
    "POST",
    _MAPPINGS_PATH,
    NewMapping,
    MappingView,
    _MAPPING_MANAGER_ACCESS,
    "Link a business identity",
    "mapping.create",
    201,
)
LIST_MAPPINGS = Operation(
    _OWNING_SERVICE,
    "GET",
    _MAPPINGS_PATH,
    ListMappings,
    Page[MappingView],
    _MAPPING_MANAGER_ACCESS,
    "List links",
)
DELETE_MAPPING = Operation(
    _OWNING_SERVICE,
    "DELETE",
    f"{_MAPPINGS_PATH}/{{id}}",
    ById,
    Nothing,
    _MAPPING_MANAGER_ACCESS,
    "Remove a link",
    "mapping.delete",
    204,
)
MAPPED_IDENTITIES = Operation(
    _OWNING_SERVICE,
    "GET",
    "/internal/mapped-identities",
    Nothing,
    BusinessIdentities,
    ANY_CALLER,
    "The calling platform user's business identities; none for an embed user",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
