"""The rule for which files a caller may retrieve, as a SQLAlchemy condition and compiled to raw SQL.

PostgreSQL estimates that a new knowledge base has one file until it next analyzes the table. These statements
leave it no join order to choose, so their cost is linear even then.
"""

import sys
from collections.abc import Iterable, Sequence
from functools import cache

from sqlalchemy import (
    ARRAY,
    BindParameter,
    ColumnElement,
    FromClause,
    Select,
    Subquery,
    Text,
    and_,
    any_,
    bindparam,
    false,
    func,
    literal,
    literal_column,
    select,
    true,
    union_all,
)
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller, normalize_email
from citewell_contracts.knowledge.bases import AccessMode, BaseStatus
from citewell_knowledge.grants.source_permissions import GranteeKeys, select_permitted_file_ids
from citewell_knowledge.models.connectors import TrackedItem
from citewell_knowledge.models.files import File
from citewell_knowledge.models.grants import Grant
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

EMAIL_KEY_PREFIX = "email:"
DIRECTORY_KEY_PREFIX = "directory:"
_MAX_CODE_POINT = literal_column("chr(1114111)", Text)


def format_grantee_keys(
    domain: str,
    subject: str | None,
    groups: Iterable[str],
    verified_email: str | None = None,
    directory_id: str | None = None,
) -> list[str]:
    """Return the `Grant.holder` values of `subject` and `groups`, and the keys that match source identities."""
    keys = [] if subject is None else [f"subject:{domain}:{subject}"]
    keys += [f"group:{domain}:{group}" for group in groups]
    return keys + [key for key in format_identity_keys(verified_email, directory_id) if key]


def format_identity_keys(email: str | None, directory_id: str | None) -> tuple[str | None, str | None]:
    """Return the `email_holder` and the `directory_holder` of a `SourceIdentity`."""
    return (
        EMAIL_KEY_PREFIX + normalize_email(email) if email else None,
        DIRECTORY_KEY_PREFIX + directory_id if directory_id else None,
    )


def bind_grantee_keys(grantee_keys: list[str]) -> GranteeKeys:
    return any_(bindparam("grantee_keys", grantee_keys, ARRAY(Text)))


def _bind_file_ids(file_ids: Sequence[str]) -> ColumnElement[bool]:
    return any_(bindparam("file_ids", list(file_ids), ARRAY(Text)))


def get_grantee_keys(caller: Caller) -> list[str]:
    """Return the `Grant.holder` values that apply to `caller`."""
    return format_grantee_keys(
        caller.principal.domain,
        caller.principal.subject,
        caller.groups,
        caller.verified_email,
        caller.directory_id,
    )


def _select_file_grants(grant: FromClause, is_matching_grant: ColumnElement[bool]) -> Select[str, str]:
    """Select (file_id, grant_id) for the matching rows of `grant` that name a file."""
    file = File.__table__.alias("named_file")
    # No grant covers a file that has its source's permissions. Unlike NOT EXISTS, this always uses the primary key.
    is_source_file = (
        select(file.c.has_source_permissions).where(file.c.id == grant.c.file_id).scalar_subquery()
    )
    return select(grant.c.file_id, grant.c.id.label("grant_id")).where(
        is_matching_grant, grant.c.file_id.is_not(None), ~is_source_file
    )


def select_granted_files(
    base_id: str | BindParameter[str], grantee_keys: list[str] | None, file_ids: Sequence[str] | None = None
) -> Subquery:
    """Select (file_id, grant_id) for each of `file_ids` that a grant to `grantee_keys` covers. None means all."""
    grant, file = Grant.__table__.alias("matching_grant"), File.__table__.alias("covered_file")
    is_matching_grant = grant.c.base_id == base_id
    if grantee_keys is not None:
        is_matching_grant &= grant.c.holder == bind_grantee_keys(grantee_keys)
    file_grants = _select_file_grants(grant, is_matching_grant)
    # BETWEEN, because LIKE cannot use an index for a pattern from another table.
    folder_files = select(file.c.id).where(
        file.c.base_id == grant.c.base_id,
        ~file.c.has_source_permissions,
        file.c.name.between(grant.c.prefix, grant.c.prefix + _MAX_CODE_POINT),
    )
    if file_ids is not None:
        selected_ids = _bind_file_ids(file_ids)
        file_grants = file_grants.where(grant.c.file_id == selected_ids)
        folder_files = folder_files.where(file.c.id == selected_ids)
    # OFFSET 0 keeps the subquery from being flattened into a join.
    folder = folder_files.correlate(grant).offset(literal_column("0")).lateral("folder")
    folder_grants = (
        select(folder.c.id, grant.c.id)
        .join_from(grant, folder, true())
        .where(is_matching_grant, grant.c.prefix.is_not(None))
    )
    return union_all(file_grants, folder_grants).subquery("granted")


def _select_permitted_ids(
    base_id: str | BindParameter[str], grantee_keys: list[str], file_ids: Sequence[str] | None
) -> Select[str | None]:
    statement = select_permitted_file_ids(base_id, bind_grantee_keys(grantee_keys))
    return statement if file_ids is None else statement.where(TrackedItem.file_id == _bind_file_ids(file_ids))


def match_source_permissions(base_id: str, grantee_keys: list[str], file_id: str) -> ColumnElement[bool]:
    """Match the file `file_id` if its source's permissions allow `grantee_keys`. They bind every role."""
    return File.id.in_(_select_permitted_ids(base_id, grantee_keys, [file_id]))


def match_retrievable_files(
    caller: Caller, knowledge_base: KnowledgeBase, file_ids: Sequence[str] | None = None
) -> ColumnElement[bool]:
    """Match the `File` rows that `caller` may retrieve. No role bypasses the grants.

    A query for known files passes their `file_ids`, so that the caller's other grants are not expanded.
    """
    if knowledge_base.status != BaseStatus.ACTIVE:
        return false()
    access_mode = knowledge_base.settings.access_mode
    return build_file_condition(knowledge_base.id, access_mode, get_grantee_keys(caller), file_ids)


async def build_listing_condition(
    session: AsyncSession, caller: Caller, knowledge_base: KnowledgeBase
) -> ColumnElement[bool]:
    """Match the same files as `match_retrievable_files`, but row by row, without expanding folder grants.

    A listing then reads the files in name order and stops after one page, however many are granted.
    """
    base_id, grantee_keys = knowledge_base.id, get_grantee_keys(caller)
    if (
        knowledge_base.status != BaseStatus.ACTIVE
        or knowledge_base.settings.access_mode is AccessMode.ALL_CALLERS
    ):
        return match_retrievable_files(caller, knowledge_base)
    grant = Grant.__table__.alias("matching_grant")
    is_matching_grant = (grant.c.base_id == base_id) & (grant.c.holder == bind_grantee_keys(grantee_keys))
    prefixes = await session.scalars(
        select(grant.c.prefix).where(is_matching_grant, grant.c.prefix.is_not(None))
    )
    # This binary search is odd for a name between the two bounds of a folder.
    is_in_granted_folder = (
        func.width_bucket(File.name, literal(_list_name_bounds(prefixes), ARRAY(Text))) % 2 == 1
    )
    named_ids = union_all(
        _select_file_grants(grant, is_matching_grant).with_only_columns(grant.c.file_id),
        _select_permitted_ids(base_id, grantee_keys, None).where(TrackedItem.file_id.is_not(None)),
    ).subquery("named")
    # An object's keys are computed once and searched in logarithmic time, whatever the planner estimates.
    id_set = select(func.jsonb_object_agg(named_ids.c.file_id, true())).scalar_subquery()
    is_granted = (is_in_granted_folder & ~File.has_source_permissions) | func.jsonb_exists(id_set, File.id)
    return build_file_condition(base_id, AccessMode.ALL_CALLERS, []) & func.coalesce(is_granted, false())


def _list_name_bounds(prefixes: Iterable[str]) -> list[str]:
    """Return the ascending lower and upper bounds of the disjoint name ranges that `prefixes` cover."""
    bounds: list[str] = []
    for prefix in sorted(prefixes):
        if not bounds or prefix >= bounds[-1]:
            bounds += [prefix, prefix + chr(sys.maxunicode)]
    return bounds


@cache
def compile_retrievable_files_sql(access_mode: AccessMode, has_file_ids: bool = False) -> str:
    """Compile the condition of `match_retrievable_files` for `Database.fetch_rows`.

    Its parameters are `base_id`, `grantee_keys` and, if `has_file_ids` is true, `file_ids`. The caller must check
    that the knowledge base is active.
    """
    dialect = PGDialect_psycopg()  # type: ignore[no-untyped-call]
    condition = build_file_condition(bindparam("base_id"), access_mode, [], [] if has_file_ids else None)
    return str(condition.compile(dialect=dialect))


def build_file_condition(
    base_id: str | BindParameter[str],
    access_mode: AccessMode,
    grantee_keys: list[str],
    file_ids: Sequence[str] | None = None,
) -> ColumnElement[bool]:
    """Match the `File` rows of an active knowledge base that a principal with `grantee_keys` may retrieve."""
    condition = and_(File.base_id == base_id, File.deleted_at.is_(None), File.enabled)
    if access_mode is AccessMode.ALL_CALLERS:
        return condition
    granted_ids = union_all(
        select(select_granted_files(base_id, grantee_keys, file_ids).c.file_id),
        _select_permitted_ids(base_id, grantee_keys, file_ids),
    )
    # An array is computed once, unlike IN. COALESCE hides `condition` from every index but the primary key.
    return and_(File.id == any_(func.array(granted_ids.scalar_subquery())), func.coalesce(condition, false()))
