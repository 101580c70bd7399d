"""The queries and summaries that each service contributes to Control's reports."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    SQLColumnExpression,
    Text,
    any_,
    bindparam,
    func,
    literal,
    select,
    union_all,
)
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.tables import OwnedMixin
from citewell_contracts.access import Caller, Right, Role
from citewell_contracts.gateway.local import LOCAL_PREFIX
from citewell_contracts.reports import (
    MAX_NAME_MATCHES,
    MAX_SUBJECTS,
    FindSubjects,
    ModelDependents,
    NamedResource,
    NameQuery,
    ResourceKind,
)


@dataclass(frozen=True, eq=False)
class NameSource:
    """The ids and names of one kind of resource, in the rows that match `condition`."""

    kind: ResourceKind
    id_column: SQLColumnExpression[Any]
    name_column: SQLColumnExpression[Any]
    condition: ColumnElement[bool]


def match_substring(substring: str, column: SQLColumnExpression[Any]) -> ColumnElement[bool]:
    """Match rows in which `column` contains `substring`, ignoring case."""
    # Under the C locale of the columns and the bundled server, ILIKE would fold only ASCII letters.
    return column.regexp_match("".join(map(_build_caseless_regex, substring)))


def _build_caseless_regex(character: str) -> str:
    variants = {variant for variant in (character, character.lower(), character.upper()) if len(variant) == 1}
    return f"[{''.join(sorted(variants))}]" if len(variants) > 1 else re.escape(character)


async def find_names(
    session: AsyncSession, sources: Iterable[NameSource], query: NameQuery
) -> list[NamedResource]:
    """Return the matches of `query`. A substring returns at most `MAX_NAME_MATCHES` + 1 for each source."""
    statements, ids = [], bindparam("ids", query.ids, ARRAY(Text))
    for source in sources:
        if source.kind not in query.kinds:
            continue
        statement = select(literal(source.kind.value), source.id_column, source.name_column)
        if query.substring:
            statement = statement.where(match_substring(query.substring, source.name_column))
            statement = statement.limit(MAX_NAME_MATCHES + 1)
        else:
            statement = statement.where(source.id_column == any_(ids))
        statements.append(statement.where(source.condition))
    rows = await session.execute(union_all(*statements)) if statements else ()
    return [NamedResource(kind=kind, id=row_id, name=name) for kind, row_id, name in rows]


async def find_subjects(
    session: AsyncSession, owner_column: SQLColumnExpression[Any], tenant_id: str, request: FindSubjects
) -> list[str]:
    """Return the first subjects of the application `request.id` among the principal keys in `owner_column`."""
    prefix = f"{tenant_id}:{request.id}:"
    subject = func.substr(owner_column, len(prefix) + 1, type_=Text).label("subject")
    # A range, unlike LIKE with a parameter, can use the column's index. ";" follows ":".
    statement = select(subject).where(
        owner_column >= prefix, owner_column < f"{prefix[:-1]};", match_substring(request.query, subject)
    )
    return list(await session.scalars(statement.distinct().order_by(subject).limit(MAX_SUBJECTS)))


def match_dependent_tenants(
    tenant_column: SQLColumnExpression[Any], caller: Caller, instance_id: str
) -> ColumnElement[bool]:
    """Match the caller's tenant or, for an operator and a local model, all the tenants that share it."""
    is_shared = instance_id.startswith(LOCAL_PREFIX) and Right.INSTALLATION_MANAGE in caller.rights
    return tenant_column.is_not(None) if is_shared else tenant_column == caller.tenant_id


def summarize_dependents(
    caller: Caller, dependents: Sequence[tuple[OwnedMixin, NamedResource]]
) -> ModelDependents:
    """Name the `dependents` in the scopes that `caller` may view, and count the others."""
    scope = caller.get_access_scope(Role.VIEWER)
    items = [resource for row, resource in dependents if scope.contains_ownership(row.ownership)]
    return ModelDependents(items=items, hidden_count=len(dependents) - len(items))
