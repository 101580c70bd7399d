"""Reads permissions again after a download, because the content can be newer than the listed permissions."""

from collections.abc import Collection, Sequence

from citewell_contracts.knowledge.connectors import SourceError
from citewell_knowledge.connectors.base import MemberReader, PermissionCache, PermissionReader
from citewell_knowledge.connectors.sync.permissions import compute_policy_id
from citewell_knowledge.connectors.sync.source import SourceSession, to_source_item
from citewell_knowledge.connectors.sync.storing import FetchResult
from citewell_knowledge.models.connectors import TrackedItem


def verify_permissions(
    source: SourceSession, downloads: Sequence[tuple[TrackedItem, FetchResult]], group_ids: Collection[str]
) -> dict[str, list[str]]:
    """Turn each of `downloads` into a failure unless its item still has the listed policy.

    Return the current member ids of those of `group_ids` that the policies name.
    """
    connector = source.connector
    assert isinstance(connector, PermissionReader)
    if isinstance(connector, PermissionCache):
        connector.clear_permission_cache()
    member_ids_by_group: dict[str, list[str]] = {}
    for item, result in downloads:
        try:
            policy = connector.read_permissions(to_source_item(item))
            # A wider policy fails too: it may be meant only for an edit that followed the download.
            if compute_policy_id(item.connector_id, policy) != item.policy_id:
                raise SourceError("The permissions changed during the run. The next run imports the content.")
            for group, _ in (entry for entries in policy for entry in entries):
                if group.id in group_ids and group.id not in member_ids_by_group:
                    assert isinstance(connector, MemberReader)
                    member_ids_by_group[group.id] = [member.id for member in connector.list_members(group)]
            source.record_success()
        except Exception as error:
            result.original, result.blob, result.problem = None, None, source.classify_error(error)
    return member_ids_by_group
