"""Replays the audit log to find the access that was set up with a key, directly or through what it set up."""

from dataclasses import dataclass, field
from datetime import datetime

from citewell_contracts.access import Caller
from citewell_contracts.control.identity import AccessItem, AccessKind
from citewell_control.models.audit import AuditEvent

# The kind of access that an action sets up, and the field of its event that has the id.
_SETUP_ACTIONS = {
    "user.create": (AccessKind.USER, "id"),
    "role.assign": (AccessKind.ROLE, "id"),
    "member.add": (AccessKind.MEMBERSHIP, "id"),
    "group.create": (AccessKind.PROVIDER_GROUP, "id"),
    "group.change": (AccessKind.PROVIDER_GROUP, "id"),
    "embed-app.create": (AccessKind.APPLICATION, "id"),
    "embed-app.secret": (AccessKind.APPLICATION, "id"),
    "sync-key.create": (AccessKind.SYNC_KEY, "keyId"),
    "mapping.create": (AccessKind.MAPPING, "id"),
    "tenant.create": (AccessKind.TENANT, "id"),
    "grant.create": (AccessKind.GRANT, "id"),
}
# The field that completes the id of an item.
_DETAIL_FIELDS = {AccessKind.MEMBERSHIP: "userId", AccessKind.GRANT: "kbCode", AccessKind.SYNC_KEY: "id"}
# A webhook is traced once per field, because it is trusted only after both fields have been set again.
_WEBHOOK_FIELDS = {
    "webhook.create": ("url", "secret"),
    "webhook.change": ("url",),
    "webhook.secret": ("secret",),
}
TRACED_ACTIONS = (
    *_SETUP_ACTIONS,
    *_WEBHOOK_FIELDS,
    "webhook.delete",
    "user.change",
    "user.password",
    "key.create",
    "sign-in.begin",
    "grant.revoke",
)


@dataclass
class LeakTrace:
    """The state of a replay. The credential of `caller` is trusted, unless it is the leaked key."""

    caller: Caller
    # The leaked key, and every credential whose secret its holder may know.
    credential_ids: set[str]
    # Access that was set up before this time is trusted.
    since: datetime | None
    items: set[AccessItem] = field(default_factory=set)

    def apply_event(self, event: AuditEvent) -> None:
        """Update the trace with `event`. Events must be applied in chronological order."""
        if event.action == "sign-in.begin":
            has_leaked_password = AccessItem(kind=AccessKind.PASSWORD, id=event.subject) in self.items
            is_by_password = event.resource.get("method") == "password"
            if (is_by_password and has_leaked_password) or event.resource.get(
                "parentId"
            ) in self.credential_ids:
                self._add_credential(event.credential_id)
            return
        is_untrusted = self._is_untrusted(event)
        if event.action == "key.create":
            if is_untrusted:
                self._add_credential(event.resource["id"])
        elif event.action == "grant.revoke":
            self.items.discard(_build_item(AccessKind.GRANT, "id", event))
        elif event.action == "webhook.delete" or _is_disabled_webhook(event):
            self.items.difference_update(_build_webhook_items("webhook.create", event))
        elif is_untrusted and (self.since is None or event.at >= self.since):
            self.items.update(_list_event_items(event))
        else:
            # A trusted credential has set the same access again, or replaced its secret.
            self.items.difference_update(_list_event_items(event))

    def list_items(self) -> list[AccessItem]:
        """Return `items` in the order in which they are disabled, with one item for each webhook."""
        kinds = list(AccessKind)
        items = {
            AccessItem(kind=item.kind, id=item.id) if item.kind is AccessKind.WEBHOOK else item
            for item in self.items
        }
        return sorted(items, key=lambda item: (kinds.index(item.kind), item.id, item.detail or ""))

    def _add_credential(self, credential_id: str) -> None:
        if credential_id != self.caller.credential.id:
            self.credential_ids.add(credential_id)

    def _is_untrusted(self, event: AuditEvent) -> bool:
        is_by_listed_user = AccessItem(kind=AccessKind.USER, id=event.subject) in self.items
        return event.credential_id in self.credential_ids or (
            is_by_listed_user and event.subject != self.caller.principal.subject
        )


def _build_item(kind: AccessKind, id_field: str, event: AuditEvent) -> AccessItem:
    detail = event.resource.get(_DETAIL_FIELDS[kind]) if kind in _DETAIL_FIELDS else None
    return AccessItem(kind=kind, id=event.resource[id_field], detail=detail)


def _is_disabled_webhook(event: AuditEvent) -> bool:
    """Return whether `event` is from an earlier revocation of a leaked key."""
    return event.action == "webhook.change" and "leakedKeyId" in event.resource


def _build_webhook_items(action: str, event: AuditEvent) -> list[AccessItem]:
    return [
        AccessItem(kind=AccessKind.WEBHOOK, id=event.resource["id"], detail=name)
        for name in _WEBHOOK_FIELDS[action]
    ]


def _list_event_items(event: AuditEvent) -> list[AccessItem]:
    resource, items = event.resource, []
    if event.action == "user.password":
        return [AccessItem(kind=AccessKind.PASSWORD, id=event.subject)]
    if event.action in _WEBHOOK_FIELDS:
        keeps_url = event.action == "webhook.change" and "url" not in resource.get("otherFields", ())
        return [] if keeps_url else _build_webhook_items(event.action, event)
    if event.action.startswith("group.") and not resource.get("providerGroup"):
        return []
    if event.action in _SETUP_ACTIONS:
        items.append(_build_item(*_SETUP_ACTIONS[event.action], event))
    if "password" in resource.get("otherFields", ()):
        items.append(AccessItem(kind=AccessKind.PASSWORD, id=resource["id"]))
    if resource.get("wasEnabled") or resource.get("identityChanged"):
        items.append(AccessItem(kind=AccessKind.USER, id=resource["id"]))
    added_rights = resource.get("addedRights", ())
    return items + [
        AccessItem(kind=AccessKind.RIGHT, id=resource["id"], detail=right) for right in added_rights
    ]
