"""Presents a tenant's provisioned users and groups to scim2-server. Other users and groups are invisible."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from scim2_models import Meta, Resource, ResourceType, ResponseParameters, ScimFilter, SearchRequest
from scim2_models.path.expressions import CompareOperator, Comparison, LogicalExpr, LogicalOperator
from scim2_server.storage import AsyncScimStorage, SearchPage
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.control.scim import SCIM_PATH
from citewell_control.auth.scim import repository, schemas, service
from citewell_control.auth.scim.repository import ProvisionedModel
from citewell_control.auth.settings import build_public_url
from citewell_control.models.users import Group, User

# These are derived, or stored in columns or other tables.
_UNSTORED_FIELDS = {"schemas", "id", "meta", "members"}


class TenantStorage(AsyncScimStorage):
    def __init__(self, context: CallerContext, session: AsyncSession) -> None:
        self._context, self._session, self._tenant_id = context, session, context.caller.tenant_id

    async def get(
        self,
        resource_type: ResourceType,
        resource_id: str,
        *,
        response_parameters: ResponseParameters[Any] | None = None,
    ) -> Resource[Any]:
        return (await self._load_resources([await self._get_row(resource_type, resource_id)]))[0]

    async def search(
        self, resource_types: list[ResourceType], search_request: SearchRequest[Any], *, position: Any = None
    ) -> SearchPage:
        models, scim_filter = list(map(_get_model, resource_types)), search_request.filter
        offset = min(max(search_request.start_index or 1, 1), 2**31) - 1
        limit = schemas.MAX_RESULTS if search_request.count is None else search_request.count
        if scim_filter is None and len(models) == 1:
            total, rows = await repository.list_page(self._session, self._tenant_id, models[0], offset, limit)
            return SearchPage(total, await self._load_resources(rows))
        matches: list[Resource[Any]] = []
        for model in models:
            rows = await repository.list_candidates(
                self._session, self._tenant_id, model, _list_equalities(scim_filter)
            )
            resources = await self._load_resources(rows)
            matches += [
                resource for resource in resources if scim_filter is None or scim_filter.match(resource)
            ]
        return SearchPage(len(matches), matches[offset : offset + limit])

    async def create(self, resource_type: ResourceType, resource: Resource[Any]) -> Resource[Any]:
        return await self._save_resource(None, resource)

    async def update(
        self, resource_type: ResourceType, resource: Resource[Any], *, expected_version: str | None = None
    ) -> Resource[Any]:
        return await self._save_resource(
            await self._get_row(resource_type, resource.id or "", lock=True), resource
        )

    async def delete(
        self, resource_type: ResourceType, resource_id: str, *, expected_version: str | None = None
    ) -> None:
        row = await self._get_row(resource_type, resource_id, lock=True)
        if isinstance(row, User):
            await service.deprovision_user(self._session, self._context.caller, row)
        else:
            await service.delete_group(self._session, self._context.caller, row)

    async def _get_row(self, resource_type: ResourceType, row_id: str, *, lock: bool = False) -> User | Group:
        return await repository.get_row(
            self._session, self._tenant_id, _get_model(resource_type), row_id, lock=lock
        )

    async def _save_resource(self, row: User | Group | None, resource: Resource[Any]) -> Resource[Any]:
        document = resource.model_dump(
            scim_ctx=None, mode="json", by_alias=True, exclude_none=True, exclude=_UNSTORED_FIELDS
        )
        document["meta"] = {"lastModified": datetime.now(UTC).isoformat()}
        if isinstance(resource, schemas.Group):
            assert not isinstance(row, User)
            member_ids = {member.value or "" for member in resource.members or ()}
            row = await service.save_group(self._session, self._context.caller, row, document, member_ids)
        else:
            assert not isinstance(row, Group)
            row = await service.save_user(self._context, self._session, row, document)
        return (await self._load_resources([row]))[0]

    async def _load_resources(self, rows: Sequence[User | Group]) -> list[Resource[Any]]:
        group_ids = [row.id for row in rows if isinstance(row, Group)]
        member_ids = await repository.list_member_ids(self._session, group_ids) if group_ids else {}
        users_url = build_public_url(self._context.app, f"{SCIM_PATH}/Users")
        return [_to_resource(row, member_ids.get(row.id, []), users_url) for row in rows]


def _get_model(resource_type: ResourceType) -> ProvisionedModel:
    return User if resource_type.name == "User" else Group


def _list_equalities(scim_filter: ScimFilter[Any] | None) -> dict[str, str]:
    """Return the string values that every match of `scim_filter` has, keyed by lowercase attribute name."""
    node = scim_filter.ast if scim_filter else None
    terms = node.terms if isinstance(node, LogicalExpr) and node.op is LogicalOperator.and_ else [node]
    return {
        str(term.attr_path).lower(): term.value
        for term in terms
        if isinstance(term, Comparison) and term.op is CompareOperator.eq and isinstance(term.value, str)
    }


def _to_resource(row: User | Group, member_ids: list[str], users_url: str) -> Resource[Any]:
    document = {**(row.scim_document or {}), "id": row.id}
    resource: Resource[Any]
    if isinstance(row, Group):
        members = [{"value": user_id, "$ref": f"{users_url}/{user_id}"} for user_id in member_ids]
        resource = schemas.Group.model_validate(
            document | {"displayName": row.name, "members": members or None}
        )
    else:
        # An administrator may have disabled or enabled the user since.
        if row.disabled or "active" in document:
            document["active"] = not row.disabled
        resource = schemas.User.model_validate(document)
    resource.meta = Meta(
        resource_type="Group" if isinstance(row, Group) else "User",
        created=row.created_at,
        last_modified=document["meta"]["lastModified"],
    )
    return resource
