"""Queries on the `audit_event` table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from psycopg.types.json import Jsonb
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Text,
    and_,
    any_,
    case,
    cast,
    func,
    literal,
    literal_column,
    or_,
    select,
    text,
    tuple_,
)
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.conditions import match_any
from citewell_common.db.database import Database
from citewell_common.db.pagination import paginate_query
from citewell_common.reports import NameSource, match_substring
from citewell_contracts.access import PLATFORM_DOMAIN, CredentialKind, Principal
from citewell_contracts.control.audit import AuditEventView, AuditFilter
from citewell_contracts.reports import NamedResource, ResourceKind
from citewell_contracts.wire import ID_PATTERN, Page, PageRequest
from citewell_control.models.audit import HAS_DELETED_NAME, AuditEvent
from citewell_control.models.credentials import EmbedApp, StoredCredential
from citewell_control.models.tenants import Project, Workspace
from citewell_control.models.users import Group, User

# Up to this many ids, one substring search for each is faster than extracting the ids of every event.
_MAX_SUBSTRING_IDS = 20
# The field of `resource` that has the code, and the action that has it in `code` instead.
CODE_FIELDS = {
    ResourceKind.BASE: ("kbCode", "base.create"),
    ResourceKind.AGENT: ("agentCode", "agent.create"),
}

# `fetch_rows` may retry the statement, so it must be idempotent.
_INSERT_EVENT_SQL = """
INSERT INTO audit_event (id, tenant_id, domain, subject, credential_id, action, outcome, error_code, resource,
                         request_id, follows)
VALUES (%(id)s, %(tenant_id)s, %(domain)s, %(subject)s, %(credential_id)s, %(action)s, %(outcome)s,
        %(error_code)s, %(resource)s, %(request_id)s, %(follows)s)
ON CONFLICT DO NOTHING
"""


async def insert_event(db: Database, values: Mapping[str, Any], resource: dict[str, Any]) -> None:
    await db.fetch_rows(_INSERT_EVENT_SQL, {**values, "resource": Jsonb(resource)})


class NameMatches(NamedTuple):
    """The resources whose names match each of the name filters of an `AuditFilter`."""

    person: list[NamedResource]
    file: list[NamedResource]
    query: list[NamedResource]


def list_name_sources(tenant_id: str) -> list[NameSource]:
    user_name = case((User.name == User.username, User.name), else_=User.name + " (" + User.username + ")")
    is_key = and_(StoredCredential.tenant_id == tenant_id, StoredCredential.kind == CredentialKind.API_KEY)
    sources = [
        NameSource(ResourceKind.USER, User.id, user_name, User.tenant_id == tenant_id),
        NameSource(ResourceKind.KEY, StoredCredential.id, StoredCredential.name, is_key),
        NameSource(ResourceKind.APPLICATION, EmbedApp.id, EmbedApp.name, EmbedApp.tenant_id == tenant_id),
    ]
    deleted_id, deleted_name = AuditEvent.resource["id"].astext, AuditEvent.resource["deletedName"].astext
    for kind, model, action in (
        (ResourceKind.GROUP, Group, "group.delete"),
        (ResourceKind.WORKSPACE, Workspace, "workspace.delete"),
        (ResourceKind.PROJECT, Project, "project.delete"),
    ):
        is_deletion = and_(AuditEvent.tenant_id == tenant_id, AuditEvent.action == action, HAS_DELETED_NAME)
        sources += [
            NameSource(kind, model.id, model.name, model.tenant_id == tenant_id),
            NameSource(kind, deleted_id, deleted_name, is_deletion),
        ]
    return sources


def _match_value(value: str) -> ColumnElement[bool]:
    """Match the events whose `resource` contains `value` at any depth."""
    variables = func.jsonb_build_object("id", value)
    return func.jsonb_path_exists(AuditEvent.resource, text("'$.** ? (@ == $id)'"), variables)


def _match_ids(ids: Sequence[str]) -> ColumnElement[bool]:
    resource_text = cast(AuditEvent.resource, Text)
    if len(ids) <= _MAX_SUBSTRING_IDS:
        return resource_text.like(any_(literal([f"%{row_id}%" for row_id in ids], ARRAY(Text))))
    found_ids = func.regexp_matches(resource_text, ID_PATTERN.pattern, "g").alias("found")
    found_id = literal_column("found", ARRAY(Text))[1]
    return select(1).select_from(found_ids).where(match_any(found_id, ids)).correlate(AuditEvent).exists()


def _match_resources(resources: Sequence[NamedResource]) -> ColumnElement[bool]:
    """Match the events whose `resource` refers to one of `resources`."""
    ids = [resource.id for resource in resources if resource.kind not in CODE_FIELDS]
    conditions = [_match_ids(ids)] if ids else []
    for kind, (field_name, creation_action) in CODE_FIELDS.items():
        code = case(
            (AuditEvent.action == creation_action, AuditEvent.resource["code"].astext),
            else_=AuditEvent.resource[field_name].astext,
        )
        conditions.append(match_any(code, [resource.id for resource in resources if resource.kind is kind]))
    return or_(*conditions)


def _match_person(person: str, resources: Sequence[NamedResource]) -> ColumnElement[bool]:
    """Match the events by or about `resources`, or the application user whose id is `person`."""
    ids = [resource.id for resource in resources]
    actor_id = case((AuditEvent.domain == PLATFORM_DOMAIN, AuditEvent.subject), else_=AuditEvent.domain)
    return or_(
        match_any(actor_id, ids),
        AuditEvent.subject == person,
        _match_value(person),
        _match_resources(resources),
    )


def _build_name_conditions(event_filter: AuditFilter, matches: NameMatches) -> list[ColumnElement[bool]]:
    conditions = []
    if event_filter.person:
        conditions.append(_match_person(event_filter.person, matches.person))
    if event_filter.file:
        conditions.append(_match_resources(matches.file))
    if query := event_filter.query:
        stored_texts = [
            AuditEvent.resource[name].astext for name in ("kbCode", "agentCode", "code", "folder")
        ]
        conditions.append(
            or_(
                _match_person(query, matches.query),
                *(match_substring(query, column) for column in (AuditEvent.action, *stored_texts)),
            )
        )
    return conditions


async def list_events(
    session: AsyncSession,
    tenant_id: str,
    event_filter: AuditFilter,
    matches: NameMatches,
    page_request: PageRequest,
    *,
    descending: bool = False,
) -> Page[AuditEventView]:
    filters = event_filter.model_dump(
        mode="json", include={"domain", "subject", "outcome"}, exclude_none=True
    )
    statement = select(AuditEvent).filter_by(tenant_id=tenant_id, **filters)
    statement = statement.where(*_build_name_conditions(event_filter, matches))
    if event_filter.action:
        statement = statement.where(AuditEvent.action.startswith(event_filter.action, autoescape=True))
    if event_filter.resource:
        statement = statement.where(_match_value(event_filter.resource))
    if event_filter.since:
        statement = statement.where(AuditEvent.at >= func.to_timestamp(event_filter.since.timestamp()))
    if event_filter.until:
        statement = statement.where(AuditEvent.at < func.to_timestamp(event_filter.until.timestamp()))
    return await paginate_query(
        session, statement, AuditEvent.id, page_request, AuditEventView.model_validate, descending=descending
    )


async def count_principal_events(session: AsyncSession, principals: Sequence[Principal]) -> int:
    """Count the events whose caller is one of `principals`, which all belong to one tenant."""
    statement = select(func.count()).where(
        AuditEvent.tenant_id == principals[0].tenant,
        tuple_(AuditEvent.domain, AuditEvent.subject).in_(
            [(principal.domain, principal.subject) for principal in principals]
        ),
    )
    return await session.scalar(statement) or 0
