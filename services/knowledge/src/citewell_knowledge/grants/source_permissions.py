"""Evaluates the permissions that connectors have read from their sources, in SQL."""

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    CompoundSelect,
    Integer,
    Select,
    Text,
    and_,
    cast,
    exists,
    func,
    literal_column,
    or_,
    select,
    union,
    union_all,
)

from citewell_knowledge.models.connectors import (
    EVERYONE,
    AccessEntry,
    SourceIdentity,
    SourceMembership,
    StoredConnector,
    TrackedItem,
)

BaseId = str | BindParameter[str]
# An `ANY (array)` expression of the `Grant.holder` values that apply to a principal.
GranteeKeys = ColumnElement[bool]

# Constants are inlined, because the compiled statement has no parameters other than the base and the grantee.
_EVERYONE = literal_column(f"'{EVERYONE}'", Text)
_ONE, _TWO = literal_column("1", Integer), literal_column("2", Integer)

HAS_FRESH_PERMISSIONS = and_(
    StoredConnector.id == TrackedItem.connector_id,
    func.extract("epoch", func.now() - TrackedItem.listed_at) < StoredConnector.permissions_ttl_seconds,
)
# The members of an identity without a link are unknown, so its deny entries apply to every principal.
IS_UNMAPPED_DENIAL = and_(
    ~AccessEntry.is_allowed,
    AccessEntry.source_id != _EVERYONE,
    ~exists().where(
        SourceIdentity.connector_id == AccessEntry.connector_id,
        SourceIdentity.source_id == AccessEntry.source_id,
        SourceIdentity.holder.is_not(None),
    ),
)


def select_principal_identities(base_id: BaseId, grantee_keys: GranteeKeys) -> CompoundSelect[str, str]:
    """Select (connector_id, source_id) for each source identity that includes the principal."""
    is_mapped = and_(
        SourceIdentity.base_id == base_id,
        or_(
            SourceIdentity.holder == grantee_keys,
            and_(SourceIdentity.holder.is_(None), SourceIdentity.email_holder == grantee_keys),
            and_(SourceIdentity.holder.is_(None), SourceIdentity.directory_holder == grantee_keys),
        ),
    )
    is_member = and_(
        SourceMembership.connector_id == SourceIdentity.connector_id,
        SourceMembership.member_id == SourceIdentity.source_id,
    )
    return union(
        select(SourceIdentity.connector_id, SourceIdentity.source_id).where(is_mapped),
        select(SourceIdentity.connector_id, SourceMembership.group_id).where(is_mapped, is_member),
        select(SourceIdentity.connector_id, _EVERYONE).where(is_mapped),
    )


def select_permitting_policy_ids(base_id: BaseId, grantee_keys: GranteeKeys) -> Select[str]:
    """Select the ids of the policies that allow the principal."""
    identities = select_principal_identities(base_id, grantee_keys).subquery("principal_identity")
    # The lowest rank of a list belongs to its first applicable entry, and is odd if that entry allows.
    rank = (AccessEntry.position * _TWO + cast(AccessEntry.is_allowed, Integer)).label("rank")
    entries = select(AccessEntry.policy_id, AccessEntry.list_index, AccessEntry.list_count, rank)
    applicable = union_all(
        entries.where(
            AccessEntry.connector_id == identities.c.connector_id,
            AccessEntry.source_id == identities.c.source_id,
        ),
        entries.join(StoredConnector).where(StoredConnector.base_id == base_id, IS_UNMAPPED_DENIAL),
    ).subquery("applicable_entry")
    passed = (
        select(applicable.c.policy_id, applicable.c.list_count)
        .group_by(applicable.c.policy_id, applicable.c.list_count, applicable.c.list_index)
        .having(func.mod(func.min(applicable.c.rank), _TWO) == _ONE)
        .subquery("passed_list")
    )
    return (
        select(passed.c.policy_id)
        .group_by(passed.c.policy_id, passed.c.list_count)
        .having(func.count() == passed.c.list_count)
    )


def select_permitted_file_ids(base_id: BaseId, grantee_keys: GranteeKeys) -> Select[str | None]:
    """Select the ids of the files whose source permissions are fresh and allow the principal."""
    policy_ids = select_permitting_policy_ids(base_id, grantee_keys)
    return select(TrackedItem.file_id).where(
        TrackedItem.policy_id.in_(policy_ids),
        or_(TrackedItem.previous_policy_id.is_(None), TrackedItem.previous_policy_id.in_(policy_ids)),
        HAS_FRESH_PERMISSIONS,
    )
