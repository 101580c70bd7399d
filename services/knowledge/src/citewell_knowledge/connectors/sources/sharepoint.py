"""The document libraries of a SharePoint site, or a user's OneDrive, through Microsoft Graph."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Self
from urllib.parse import quote

import httpx
from pydantic import Field, model_validator

from citewell_contracts.wire import Input
from citewell_knowledge.connectors.base import (
    AccessControlEntry,
    AccessPolicy,
    ConfigText,
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    Identity,
    ListEntry,
    SecretText,
    SkippedItem,
    SourceConfig,
    SourceItem,
    has_expired,
    sanitize_name,
)
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.connectors.http import HttpClient, WebUrl, resolve_url
from citewell_knowledge.connectors.oauth import TokenAuthorizer

_READING_ROLES = {"read", "write", "owner"}
# The Graph relation that lists the users of each kind of group. A site group has none.
_MEMBER_RELATIONS = {"group": "transitiveMembers", "owners": "owners"}


class SharepointConfig(SourceConfig):
    tenant_id: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$", max_length=253)
    site_url: WebUrl | None = None
    user: ConfigText | None = None
    graph_url: WebUrl = "https://graph.microsoft.com"
    login_url: WebUrl = "https://login.microsoftonline.com"

    @model_validator(mode="after")
    def _validate_selection(self) -> Self:
        if (self.site_url is None) == (self.user is None):
            raise ValueError("give either siteUrl or user")
        return self

    def check_target(self, guard: AccessGuard) -> None:
        for url in (self.graph_url, self.login_url):
            resolve_url(guard, httpx.URL(url))


class SharepointCredentials(Input):
    client_id: ConfigText
    client_secret: SecretText


class SharepointConnector:
    """A cursor is a folder's drive, id and path. An item's id is "<drive>/<item>"."""

    def __init__(
        self, config: SharepointConfig, credentials: SharepointCredentials, environment: ConnectorEnvironment
    ) -> None:
        self._config = config
        graph_url = config.graph_url.rstrip("/")
        form = {"grant_type": "client_credentials", "scope": f"{graph_url}/.default", **dict(credentials)}
        token_client = HttpClient(
            environment, f"{config.login_url.rstrip('/')}/{config.tenant_id}/oauth2/v2.0/token"
        )
        self._client = HttpClient(
            environment, f"{graph_url}/v1.0/", TokenAuthorizer(token_client, lambda: {"data": form})
        )

    def list_entries(self, cursor: list[str] | None, cached_listing: Any) -> Iterator[ListEntry]:
        if cursor is None:
            for drive in self._list_drives():
                name = sanitize_name(drive["name"])
                yield Cursor([drive["id"], "root", name], name)
            return
        drive_id, folder_id, folder_path = cursor
        for item in self._iter_values(f"drives/{drive_id}/items/{folder_id}/children?$top=999"):
            path = f"{folder_path}/{item['name']}"
            if "folder" in item:
                yield Cursor([drive_id, item["id"], path], path)
            elif "file" in item:
                version = item["file"].get("hashes", {}).get("quickXorHash") or item["cTag"]
                modified_at = datetime.fromisoformat(item["lastModifiedDateTime"])
                yield SourceItem(
                    f"{drive_id}/{item['id']}", path, version, item["webUrl"], modified_at, item["size"]
                )
            else:
                yield SkippedItem(path)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        drive_id, item_id = item.id.split("/")
        return self._client.download_content(f"drives/{drive_id}/items/{item_id}/content")

    def read_permissions(self, item: SourceItem) -> AccessPolicy:
        """Return the item's readers, which Graph reports with the inherited ones."""
        drive_id, item_id = item.id.split("/")
        entries = []
        for permission in self._iter_values(f"drives/{drive_id}/items/{item_id}/permissions"):
            # Other links admit only those who have received them.
            is_personal = "link" not in permission or permission["link"].get("scope") == "users"
            expiry = permission.get("expirationDateTime")
            is_current = not has_expired(expiry) or expiry.startswith("0001-")
            if is_personal and is_current and _READING_ROLES.intersection(permission["roles"]):
                grantees = [permission.get("grantedToV2") or {}, *permission.get("grantedToIdentitiesV2", ())]
                identities = (_to_identity(drive_id, grantee) for grantee in grantees)
                entries += [AccessControlEntry(identity) for identity in identities if identity]
        return [entries]

    def list_members(self, group: Identity) -> Iterable[Identity]:
        kind, _, group_id = group.id.partition(":")
        if kind not in _MEMBER_RELATIONS:
            return ()
        users = self._iter_values(
            f"groups/{group_id}/{_MEMBER_RELATIONS[kind]}/microsoft.graph.user?$top=999"
        )
        return (
            Identity(f"user:{user['id']}", "USER", user.get("displayName"), user.get("mail"), user["id"])
            for user in users
        )

    def _list_drives(self) -> Iterable[Any]:
        if self._config.user:
            return [self._client.request_json(f"users/{quote(self._config.user, safe='@')}/drive")]
        site_url = httpx.URL(self._config.site_url or "")
        site_path = quote(site_url.path.rstrip("/"))
        site = self._client.request_json(f"sites/{site_url.host}{':' if site_path else ''}{site_path}")
        return self._iter_values(f"sites/{site['id']}/drives")

    def _iter_values(self, url: str | None) -> Iterator[Any]:
        while url:
            page = self._client.request_json(url)
            yield from page["value"]
            url = page.get("@odata.nextLink")


def _to_identity(drive_id: str, grantee: Any) -> Identity | None:
    if user := grantee.get("user"):
        return (
            Identity(f"user:{user['id']}", "USER", user.get("displayName"), user.get("email"), user["id"])
            if user.get("id")
            else None
        )
    if group := grantee.get("group"):
        # This claim has the id of a Microsoft 365 group, but includes only the group's owners.
        kind = "owners" if grantee.get("siteUser", {}).get("loginName", "").endswith("_o") else "group"
        return Identity(f"{kind}:{group['id']}", "GROUP", group.get("displayName"))
    # These ids are unique only within a site.
    for kind in ("siteGroup", "siteUser"):
        if principal := grantee.get(kind):
            return Identity(
                f"{kind}:{drive_id}:{principal['id']}",
                "GROUP" if kind == "siteGroup" else "UNKNOWN",
                principal.get("displayName"),
            )
    return None


CONNECTOR_TYPE = ConnectorType(SharepointConfig, SharepointCredentials, SharepointConnector)
